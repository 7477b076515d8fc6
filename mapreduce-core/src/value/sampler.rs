//! A deserializer that synthesizes a value of any type, and records its field and variant names.

use std::any::TypeId;
use std::collections::HashSet;

use serde::de::value::U64Deserializer;
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use super::encoder::NameAtIndex;
use super::error::CodecError;
use super::tag::WHOLE_STATE;

type Result<T> = std::result::Result<T, CodecError>;

/// A type that nests deeper than this is assumed to be recursive, and has no full sample.
const MAX_DEPTH: usize = 32;

/// The samples that remain to be built. Each newly seen enum adds some.
pub(super) struct SamplePlan {
    pending: Vec<SampleSpec>,
    /// The enums seen so far, identified by their visitor's type and their variants.
    enums: HashSet<(TypeId, &'static [&'static str])>,
}

#[derive(Clone, Default)]
struct SampleSpec {
    /// If true, uses zero, `None` and empty collections, which trigger `skip_serializing_if`.
    /// Otherwise uses 1, `Some` and one item.
    empty: bool,
    /// The variant index for each enum, in the order visited. Further enums use their first
    /// variant.
    variants: Vec<usize>,
}

impl SamplePlan {
    pub(super) fn new() -> Self {
        let mut plan = Self {
            pending: Vec::new(),
            enums: HashSet::new(),
        };
        plan.add_samples(&[]);
        plan
    }

    fn add_samples(&mut self, variants: &[usize]) {
        self.pending.extend([true, false].map(|empty| SampleSpec {
            empty,
            variants: variants.to_vec(),
        }));
    }

    pub(super) fn next_sampler(&mut self) -> Option<Sampler<'_>> {
        Some(Sampler {
            spec: self.pending.pop()?,
            plan: self,
            chosen: Vec::new(),
            labels: Vec::new(),
            depth: 0,
        })
    }
}

/// Builds one sample.
pub(super) struct Sampler<'a> {
    plan: &'a mut SamplePlan,
    spec: SampleSpec,
    /// The variant of each enum so far.
    chosen: Vec<usize>,
    labels: Vec<NameAtIndex>,
    depth: usize,
}

impl Sampler<'_> {
    pub(super) fn is_empty(&self) -> bool {
        self.spec.empty
    }

    /// The fields and variants that were read, in order.
    pub(super) fn labels(&self) -> &[NameAtIndex] {
        &self.labels
    }

    fn zero_or_one(&self) -> u8 {
        u8::from(!self.spec.empty)
    }

    fn descend<T>(&mut self, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(CodecError::new("the type is recursive"));
        }
        self.depth += 1;
        let built = build(self);
        self.depth -= 1;
        built
    }

    /// Picks a variant. An enum that is new adds a sample for each of its others to the plan.
    fn choose_variant(
        &mut self,
        visitor: TypeId,
        variants: &'static [&'static str],
    ) -> Result<usize> {
        if !self.spec.empty && self.plan.enums.insert((visitor, variants)) {
            for other in 1..variants.len() {
                self.plan
                    .add_samples(&[&self.chosen[..], &[other]].concat());
            }
        }
        let planned = self.spec.variants.get(self.chosen.len());
        let index = planned.copied().unwrap_or(0);
        let name = variants
            .get(index)
            .ok_or_else(|| CodecError::new("no such variant"))?;
        self.chosen.push(index);
        self.labels.push((index, name));
        Ok(index)
    }
}

macro_rules! sample_numbers {
    ($($method:ident $visit:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit((!self.spec.empty).into())
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Sampler<'_> {
    type Error = CodecError;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(CodecError::new("the type needs data that describes itself"))
    }

    serde::forward_to_deserialize_any!(identifier ignored_any);

    sample_numbers!(deserialize_bool visit_bool, deserialize_f32 visit_f32, deserialize_f64 visit_f64);
    sample_numbers!(deserialize_u8 visit_u8, deserialize_u16 visit_u16, deserialize_u32 visit_u32);
    sample_numbers!(deserialize_i8 visit_i8, deserialize_i16 visit_i16, deserialize_i32 visit_i32);
    sample_numbers!(deserialize_u64 visit_u64, deserialize_u128 visit_u128);
    sample_numbers!(deserialize_i64 visit_i64, deserialize_i128 visit_i128);

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_char('1')
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(&"1"[..self.zero_or_one().into()])
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bytes(&b"1"[..self.zero_or_one().into()])
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.spec.empty {
            return visitor.visit_none();
        }
        self.descend(|sampler| visitor.visit_some(sampler))
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        if name == WHOLE_STATE {
            return visitor.visit_bytes(&[]);
        }
        self.descend(|sampler| visitor.visit_newtype_struct(sampler))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let count = self.zero_or_one().into();
        self.deserialize_tuple(count, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, count: usize, visitor: V) -> Result<V::Value> {
        self.descend(|sampler| visitor.visit_seq(ItemAccess::new(sampler, count, &[])))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        count: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(count, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let count = self.zero_or_one().into();
        self.descend(|sampler| visitor.visit_map(ItemAccess::new(sampler, count, &[])))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.descend(|sampler| visitor.visit_seq(ItemAccess::new(sampler, fields.len(), fields)))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let index = self.choose_variant(typeid::of::<V>(), variants)?;
        self.descend(|sampler| visitor.visit_enum(Variant { sampler, index }))
    }
}

/// The items of a sequence, the entries of a map, or the fields of a struct.
struct ItemAccess<'s, 'a> {
    sampler: &'s mut Sampler<'a>,
    indices: std::ops::Range<usize>,
    fields: &'static [&'static str],
}

impl<'s, 'a> ItemAccess<'s, 'a> {
    fn new(sampler: &'s mut Sampler<'a>, count: usize, fields: &'static [&'static str]) -> Self {
        Self {
            sampler,
            indices: 0..count,
            fields,
        }
    }
}

impl<'de> SeqAccess<'de> for ItemAccess<'_, '_> {
    type Error = CodecError;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(index) = self.indices.next() else {
            return Ok(None);
        };
        if let Some(name) = self.fields.get(index) {
            self.sampler.labels.push((index, name));
        }
        seed.deserialize(&mut *self.sampler).map(Some)
    }
}

impl<'de> MapAccess<'de> for ItemAccess<'_, '_> {
    type Error = CodecError;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        seed.deserialize(&mut *self.sampler)
    }
}

struct Variant<'s, 'a> {
    sampler: &'s mut Sampler<'a>,
    index: usize,
}

impl<'de, 's, 'a> EnumAccess<'de> for Variant<'s, 'a> {
    type Error = CodecError;
    type Variant = &'s mut Sampler<'a>;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self::Variant)> {
        let variant = seed.deserialize(U64Deserializer::new(self.index as u64))?;
        Ok((variant, self.sampler))
    }
}

impl<'de> VariantAccess<'de> for &mut Sampler<'_> {
    type Error = CodecError;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, count: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(count, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_struct("", fields, visitor)
    }
}
