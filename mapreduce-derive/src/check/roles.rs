//! Determines the role of each parameter of a mapper or reducer.
//!
//! Both have the form `(leading.., [out], [&side], [&mut state])`.

use syn::{Pat, Type};

use crate::errors::fail;
use crate::model::{Declaration, Function, Options, Param, Signature};
use crate::returns::{ReturnShape, find_item_binding};
use crate::types::{self, format_type};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// A mapper's line or row.
    Record,
    /// The first of a mapper's two inputs.
    InputKey,
    /// The second of them.
    InputValue,
    /// A reducer's key.
    Key,
    Values,
    Out,
    Side,
    State,
}

/// A mapper or a reducer.
pub(crate) struct OperatorFunction<'a> {
    pub(crate) function: &'a Function,
    /// Empty for a function given by path, whose signature is not visible.
    pub(crate) params: Vec<(Role, &'a Param)>,
}

impl<'a> OperatorFunction<'a> {
    pub(crate) fn param(&self, role: Role) -> Option<&'a Param> {
        let found = self.params.iter().find(|(other, _)| *other == role);
        found.map(|&(_, param)| param)
    }

    pub(crate) fn type_of(&self, role: Role) -> Option<&'a Type> {
        self.param(role)?.ty.as_ref()
    }

    pub(crate) fn output(&self) -> Option<&'a Type> {
        self.function.signature()?.output.as_ref()
    }
}

pub(super) fn reject_async(signature: &Signature) -> syn::Result<()> {
    match signature.asyncness {
        Some(token) => fail(
            token,
            "a job's functions run on its worker threads and may block: remove `async`",
        ),
        None => Ok(()),
    }
}

pub(super) fn analyze_mapper<'a>(
    function: &'a Function,
    job: &Declaration,
) -> syn::Result<OperatorFunction<'a>> {
    let Some(signature) = function.signature() else {
        return Ok(OperatorFunction {
            function,
            params: Vec::new(),
        });
    };
    reject_async(signature)?;
    let declared_params = &signature.params;
    let out = find_out(signature, &job.options)?;
    let inputs = out.unwrap_or_else(|| {
        let takes_value = declared_params
            .get(1)
            .is_some_and(|second| match &second.ty {
                Some(ty) => types::as_reference(ty)
                    .is_none_or(|r| types::is_unsized(&r.elem) && r.mutability.is_none()),
                None => !job.options.has_side_data() && job.options.state.is_none(),
            });
        declared_params.len().min(1 + usize::from(takes_value))
    });
    if let Some(first_param) = declared_params.first() {
        reject_params_before_record(first_param, &job.options)?;
    }
    let leading: &[Role] = match inputs {
        1 => &[Role::Record],
        2 => &[Role::InputKey, Role::InputValue],
        _ => {
            return fail(
                &signature.list,
                "a mapper starts with one record, or a key and a value: \
             write `(line: &str, out: &mut Emit<K, V>)`",
            );
        }
    };
    if out == Some(2) {
        reject_side_before_out(&declared_params[1], &job.options)?;
    }
    if inputs == 2
        || declared_params[0]
            .ty
            .as_ref()
            .and_then(find_borrowed_row)
            .is_none()
    {
        declared_params[..inputs].iter().try_for_each(check_input)?;
    }
    let operator = assign_roles(function, declared_params, leading, out.is_some(), job)?;

    if let (None, Some(output)) = (out, &signature.output) {
        check_mapper_output(output, &job.options)?;
    }
    Ok(operator)
}

fn check_mapper_output(output: &Type, options: &Options) -> syn::Result<()> {
    let item = ReturnShape::of_mapper(output).item;
    if find_item_binding(item, &["IntoIterator"]).is_some() {
        let message =
            "write `impl Iterator`: a `Result` is `IntoIterator` too, and its error would be lost";
        return fail(item, message);
    }
    let is_valid = match types::strip_parens(item) {
        _ if types::ok_type(item).is_none() => false,
        _ if options.is_keyless_mapper() => true,
        Type::Tuple(tuple) => tuple.elems.len() == 2,
        _ => !types::is_standard(item) && types::as_reference(item).is_none(),
    };
    if is_valid {
        return Ok(());
    }
    let remedy = match options.map_only {
        Some(_) => "return `(K, V)`, or add the option `keyless` to return whole rows",
        None => "take `out: &mut Emit<K, V>`, or return `(K, V)`",
    };
    fail(output, format!("this mapper emits no pair: {remedy}"))
}

/// Returns `Row` if `ty` is `&Row`, for a user's type. The generated code then owns the row.
pub(crate) fn find_borrowed_row(ty: &Type) -> Option<&Type> {
    let reference = types::as_reference(ty).filter(|reference| reference.mutability.is_none())?;
    let row = &*reference.elem;
    (!types::is_unsized(row) && !types::is_standard(row)).then_some(row)
}

/// Rejects a first parameter that borrows the job's `params`, which would be read from the input.
fn reject_params_before_record(param: &Param, options: &Options) -> syn::Result<()> {
    match (&param.ty, &options.params) {
        (Some(ty), Some(params))
            if format_type(types::referent(ty)) == format_type(&params.value) =>
        {
            fail(
                param,
                "a mapper starts with its record: move this parameter to the end",
            )
        }
        _ => Ok(()),
    }
}

/// Rejects a `&Side` parameter before `out`, where it would be read from the input.
fn reject_side_before_out(param: &Param, options: &Options) -> syn::Result<()> {
    match param.ty.as_ref().and_then(types::as_reference) {
        Some(reference) if options.has_side_data() && !types::is_unsized(&reference.elem) => fail(
            param,
            "side data and state come last: move this parameter after `out`",
        ),
        _ => Ok(()),
    }
}

/// Rejects an `Emit`, or a reference to one, that does not have two type arguments.
pub(crate) fn check_emit_arguments(ty: &Type) -> syn::Result<()> {
    match types::type_arguments(types::referent(ty), &["Emit"]).as_deref() {
        None | Some([_, _]) => Ok(()),
        Some([row]) => fail(
            ty,
            format!(
                "`Emit` takes a key type and a value type: for rows with no key, write \
                 `&mut Emit<(), {}>` and `out.emit((), row)`",
                format_type(row)
            ),
        ),
        Some(_) => fail(
            ty,
            "name the key type and the value type, as in `&mut Emit<String, u64>`",
        ),
    }
}

fn check_input(param: &Param) -> syn::Result<()> {
    let Some(ty) = &param.ty else {
        let name = format_type(&param.pat);
        return fail(
            param,
            format!(
                "the type decides how the input is read: write `{name}: &str` for text, or another type"
            ),
        );
    };
    let Some(reference) = types::as_reference(ty) else {
        return Ok(());
    };
    if types::is_unsized(&reference.elem) && reference.mutability.is_none() {
        return Ok(());
    }
    let remedy = match types::type_arguments(&reference.elem, &["Vec"]).as_deref() {
        _ if types::is_named(&reference.elem, &["String", "str"]) => "&str".to_owned(),
        Some([element]) if types::is_named(element, &["u8"]) => "&[u8]".to_owned(),
        _ => format_type(&reference.elem),
    };
    fail(
        ty,
        format!(
            "a record cannot be read as `{}`: write `{remedy}`",
            format_type(ty)
        ),
    )
}

pub(super) fn analyze_reducer<'a>(
    function: &'a Function,
    job: &Declaration,
) -> syn::Result<OperatorFunction<'a>> {
    const START: &str =
        "a reducer starts with a key and its values: write `(key: &K, values: Values<'_, V>)`";
    let Some(signature) = function.signature() else {
        return Ok(OperatorFunction {
            function,
            params: Vec::new(),
        });
    };
    reject_async(signature)?;
    let declared_params = &signature.params;
    let out = find_out(signature, &job.options)?;
    if out == Some(3) {
        reject_side_before_out(&declared_params[2], &job.options)?;
    }
    let ([key, values, ..], None | Some(2)) = (&declared_params[..], out) else {
        return fail(&signature.list, START);
    };
    if key
        .ty
        .as_ref()
        .is_some_and(|ty| types::is_named(ty, &["Values"]))
    {
        return fail(&signature.list, START);
    }
    if let Some(ty) = &values.ty {
        let element = match types::strip_parens(types::referent(ty)) {
            Type::Slice(slice) => Some(&*slice.elem),
            other if types::as_reference(ty).is_some() || types::is_named(other, &["Vec"]) => {
                types::type_arguments(other, &["Vec", "Values"])
                    .and_then(|list| list.first().copied())
            }
            _ => None,
        };
        if let Some(element) = element.map(format_type) {
            return fail(
                ty,
                format!(
                    "a key's values stream, as they may not fit in memory: write `Values<'_, {element}>`"
                ),
            );
        }
    }
    if let (None, Some(output)) = (out, &signature.output)
        && types::ok_type(output).is_none()
    {
        return fail(
            output,
            "this reducer emits nothing: take `out: &mut Emit<K, V>`, or return the key's value",
        );
    }
    assign_roles(
        function,
        declared_params,
        &[Role::Key, Role::Values],
        out.is_some(),
        job,
    )
}

/// Finds the index of `out` by its type. If an alias or inference hides that, finds it by its name,
/// or as the only parameter through which the function could emit.
fn find_out(signature: &Signature, options: &Options) -> syn::Result<Option<usize>> {
    let declared_params = &signature.params;
    let is_emit = |ty: &Type| types::is_named(types::referent(ty), &["Emit"]);
    let is_named = |param: &Param| {
        matches!(&param.pat, Pat::Ident(pat) if pat.ident == "out" || pat.ident == "_out")
            && param.ty.as_ref().is_none_or(types::is_mut_reference)
    };
    let returns_nothing = match &signature.output {
        Some(output) => types::ok_type(output).is_none(),
        None => options.state.is_none(),
    };
    let is_implied_out = |(index, param): (usize, &Param)| {
        let can_be_out = param.ty.as_ref().map_or(
            index == 2 && !options.has_side_data(),
            types::is_mut_reference,
        );
        index > 0 && returns_nothing && can_be_out
    };
    let by_type = declared_params
        .iter()
        .position(|param| param.ty.as_ref().is_some_and(is_emit));
    let Some(index) = by_type
        .or_else(|| declared_params.iter().position(is_named))
        .or_else(|| declared_params.iter().enumerate().position(is_implied_out))
    else {
        return Ok(None);
    };
    if let Some(ty) = declared_params[index].ty.as_ref().filter(|ty| is_emit(ty)) {
        check_emit_arguments(ty)?;
        if !types::is_mut_reference(ty) {
            return fail(
                ty,
                format!("write `&mut {}`", format_type(types::referent(ty))),
            );
        }
    }
    Ok(Some(index))
}

/// Assigns the `leading` roles to the first parameters, and infers the roles of the rest.
fn assign_roles<'a>(
    function: &'a Function,
    declared_params: &'a [Param],
    leading: &[Role],
    has_out: bool,
    job: &Declaration,
) -> syn::Result<OperatorFunction<'a>> {
    let roles = leading.iter().copied().chain(has_out.then_some(Role::Out));
    let mut params: Vec<_> = roles.zip(declared_params).collect();
    let Declaration {
        options, syntax, ..
    } = job;
    for param in &declared_params[params.len()..] {
        let previous = params.last().map(|&(role, _)| role);
        let role = match &param.ty {
            Some(ty) if types::is_mut_reference(ty) => Some(Role::State),
            Some(ty) => types::as_reference(ty).map(|_| Role::Side),
            None if options.has_side_data() && previous != Some(Role::Side) => Some(Role::Side),
            None => options.state.as_ref().map(|_| Role::State),
        };
        let Some(role) =
            role.filter(|&role| previous != Some(Role::State) && previous != Some(role))
        else {
            return fail(
                param,
                "a function may end with `&Side` for its side data, then `&mut State`, \
                and nothing else: remove or move this parameter",
            );
        };
        let ty = param
            .ty
            .as_ref()
            .map(|ty| format_type(types::referent(ty)))
            .unwrap_or_default();
        let missing = match role {
            _ if options.has_parse_error => None,
            Role::Side if !options.has_side_data() => Some(format!(
                "the job has no side data: add {} or {}",
                syntax.option("params", &ty),
                syntax.option("setup", "function"),
            )),
            Role::State if options.state.is_none() => Some(format!(
                "the job has no state: add {}",
                syntax.option("state", &ty),
            )),
            _ => None,
        };
        if let Some(message) = missing {
            return fail(param, message);
        }
        params.push((role, param));
    }
    Ok(OperatorFunction { function, params })
}
