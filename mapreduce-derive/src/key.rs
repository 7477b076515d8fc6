//! `#[derive(Key)]`: a key's bytes are its variant's discriminant, if any, and then its fields.
//!
//! Every use of a field is written `<Type as Key>::..` with the user's own tokens, so a type that
//! is no key is reported there.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{
    Attribute, Data, DataEnum, DeriveInput, Error, Fields, Ident, Path, Result, parse_quote,
};

pub(crate) fn derive(input: TokenStream) -> TokenStream {
    let input: DeriveInput = match syn::parse2(input) {
        Ok(input) => input,
        Err(error) => return error.into_compile_error(),
    };
    // A bad option still gets its impls, so that one mistake is one error.
    let mut core = parse_quote!(::mapreduce_core);
    let option_error = read_options(&input.attrs, &mut core).err();
    let mut output = Expansion::new(core)
        .impls(&input)
        .unwrap_or_else(Error::into_compile_error);
    output.extend(option_error.map(Error::into_compile_error));
    output
}

fn read_options(attrs: &[Attribute], core: &mut Path) -> Result<()> {
    key_attributes(attrs).try_for_each(|attr| {
        attr.parse_nested_meta(|option| {
            if !option.path.is_ident("crate") {
                return Err(option.error("unknown option; the only one is `crate = path`"));
            }
            *core = option.value()?.parse()?;
            Ok(())
        })
    })
}

fn key_attributes(attrs: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attrs.iter().filter(|attr| attr.path().is_ident("key"))
}

/// Errors for the `#[key]` attributes on a field or variant, which would otherwise be ignored.
fn reject_key_attributes(attrs: &[Attribute]) -> TokenStream {
    let message = "`#[key]` goes on the type itself; every field and variant is part of the key";
    key_attributes(attrs)
        .map(|attr| Error::new_spanned(attr, message).into_compile_error())
        .collect()
}

/// The parts of the impls that differ between a struct and an enum.
struct ImplBodies {
    encode: TokenStream,
    decode: TokenStream,
    other_items: TokenStream,
}

/// The paths and parameter names that the generated code uses.
struct Expansion {
    core: Path,
    key: TokenStream,
    out: Ident,
    input: Ident,
    position: Ident,
}

impl Expansion {
    fn new(core: Path) -> Self {
        Self {
            key: quote!(#core::key::Key),
            core,
            out: hygienic_ident("out"),
            input: hygienic_ident("input"),
            position: hygienic_ident("position"),
        }
    }

    fn impls(&self, item: &DeriveInput) -> Result<TokenStream> {
        let Self {
            core,
            key,
            out,
            input,
            position,
        } = self;
        let ImplBodies {
            encode,
            decode,
            other_items,
        } = match &item.data {
            Data::Struct(data) => self.struct_bodies(&data.fields),
            Data::Enum(data) => self.enum_bodies(data, &item.attrs),
            Data::Union(data) => {
                let message = "a union cannot be a key; use an enum";
                return Err(Error::new_spanned(data.union_token, message));
            }
        };

        if let Some(borrow) = item.generics.lifetimes().next() {
            let message = "a key owns its data: remove the lifetime, and write `String` for `&str`";
            return Err(Error::new_spanned(borrow, message));
        }
        let mut generics = item.generics.clone();
        for parameter in generics.type_params_mut() {
            parameter.bounds.push(parse_quote!(#key));
        }
        let (parameters, arguments, bounds) = generics.split_for_impl();
        let name = &item.ident;

        Ok(quote! {
            #[automatically_derived]
            impl #parameters #core::key::AsKey<Self> for #name #arguments #bounds {
                #[inline]
                fn encode_as(&self, #out: &mut #core::key::ByteBuf, #position: #core::key::Place) {
                    #encode
                }
            }

            #[automatically_derived]
            impl #parameters #key for #name #arguments #bounds {
                #[inline]
                fn decode(
                    #input: &mut #core::key::KeyReader<'_>,
                    #position: #core::key::Place,
                ) -> #core::Result<Self> {
                    #decode
                }

                #other_items
            }
        })
    }

    fn struct_bodies(&self, fields: &Fields) -> ImplBodies {
        let Self {
            core,
            key,
            input,
            position,
            ..
        } = self;
        let (pattern, encode) = self.encode_fields(fields);
        let decode = self.decode_fields(fields);
        let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
        let members: Vec<_> = fields.members().collect();
        let positions = self.field_positions(fields);
        ImplBodies {
            encode: quote! {
                let Self #pattern = self;
                #encode
            },
            decode: quote!(::core::result::Result::Ok(Self #decode)),
            other_items: quote! {
                const NULLABLE: ::core::primitive::bool = false #(|| <#types as #key>::NULLABLE)*;

                #[inline]
                fn decode_into(
                    &mut self,
                    #input: &mut #core::key::KeyReader<'_>,
                    #position: #core::key::Place,
                ) -> #core::Result<()> {
                    #(<#types as #key>::decode_into(&mut self.#members, #input, #positions)?;)*
                    ::core::result::Result::Ok(())
                }

                #[inline]
                fn is_null(&self) -> ::core::primitive::bool {
                    false #(|| <#types as #key>::is_null(&self.#members))*
                }
            },
        }
    }

    fn enum_bodies(&self, data: &DataEnum, attrs: &[Attribute]) -> ImplBodies {
        let Self {
            core,
            key,
            out,
            input,
            ..
        } = self;
        let tag = hygienic_ident("tag");
        let tag_type = tag_type(data, attrs);
        let tag_key = quote!(<::core::primitive::#tag_type as #key>);
        let inner = quote!(#core::key::Place::Inner);

        let (mut encode_arms, mut decode_arms) = (TokenStream::new(), TokenStream::new());
        for (variant, discriminant) in data.variants.iter().zip(discriminants(data)) {
            let name = &variant.ident;
            let misplaced = reject_key_attributes(&variant.attrs);
            let (pattern, encode) = self.encode_fields(&variant.fields);
            let decode = self.decode_fields(&variant.fields);
            encode_arms.extend(quote! {
                Self::#name #pattern => {
                    #misplaced
                    #tag_key::encode(&const { #discriminant }, #out, #inner);
                    #encode
                }
            });
            decode_arms.extend(quote! {
                #tag if #tag == const { #discriminant } => ::core::result::Result::Ok(Self::#name #decode),
            });
        }
        let value = if data.variants.is_empty() {
            quote!(*self)
        } else {
            quote!(self)
        };
        ImplBodies {
            encode: quote!(match #value { #encode_arms }),
            decode: quote! {
                match #tag_key::decode(#input, #inner)? {
                    #decode_arms
                    _ => ::core::result::Result::Err(#core::key::KeyReader::invalid::<Self>()),
                }
            },
            other_items: TokenStream::new(),
        }
    }

    /// A pattern in braces that binds the fields, and the statements that encode them.
    fn encode_fields(&self, fields: &Fields) -> (TokenStream, TokenStream) {
        let Self { key, out, .. } = self;
        let members = fields.members();
        let bindings: Vec<_> = (0..fields.len())
            .map(|n| hygienic_ident(&format!("field{n}")))
            .collect();
        let misplaced = fields
            .iter()
            .map(|field| reject_key_attributes(&field.attrs));
        let types = fields.iter().map(|field| &field.ty);
        let positions = self.field_positions(fields);
        (
            quote!({ #(#members: #bindings),* }),
            quote!(#(#misplaced <#types as #key>::encode(#bindings, #out, #positions);)*),
        )
    }

    /// The braces of a struct expression that decodes each field.
    fn decode_fields(&self, fields: &Fields) -> TokenStream {
        let Self { key, input, .. } = self;
        let members = fields.members();
        let types = fields.iter().map(|field| &field.ty);
        let positions = self.field_positions(fields);
        quote!({ #(#members: <#types as #key>::decode(#input, #positions)?),* })
    }

    /// The `Place` of each field. The last field inherits that of the whole key.
    fn field_positions(&self, fields: &Fields) -> Vec<TokenStream> {
        let core = &self.core;
        let mut positions = vec![quote!(#core::key::Place::Inner); fields.len()];
        if let Some(last) = positions.last_mut() {
            *last = self.position.to_token_stream();
        }
        positions
    }
}

pub(crate) fn hygienic_ident(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Each variant's discriminant. A derived `Ord` goes by these, not by the order of declaration.
fn discriminants(data: &DataEnum) -> impl Iterator<Item = TokenStream> {
    let (mut base, mut base_index) = (None, 0);
    data.variants
        .iter()
        .enumerate()
        .map(move |(index, variant)| {
            if let Some((_, value)) = &variant.discriminant {
                (base, base_index) = (Some(value), index);
                return value.to_token_stream();
            }
            let offset = Literal::usize_unsuffixed(index - base_index);
            match base {
                Some(base) => quote!((#base) + #offset),
                None => offset.to_token_stream(),
            }
        })
}

/// An integer type that holds every discriminant: the enum's own, if any are written out.
fn tag_type(data: &DataEnum, attrs: &[Attribute]) -> Ident {
    if data
        .variants
        .iter()
        .all(|variant| variant.discriminant.is_none())
    {
        let fits_a_byte = data.variants.len() <= 256;
        return format_ident!("{}", if fits_a_byte { "u8" } else { "u32" });
    }
    attrs
        .iter()
        .filter(|attr| attr.path().is_ident("repr"))
        .filter_map(|attr| attr.meta.require_list().ok())
        .flat_map(|list| list.tokens.clone())
        .filter_map(|token| syn::parse2::<Ident>(token.into()).ok())
        .find(|word| word.to_string().starts_with(['i', 'u']))
        .unwrap_or_else(|| format_ident!("isize"))
}
