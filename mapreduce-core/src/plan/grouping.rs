//! Planning a shuffle: the end of one stage and the start of the next.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;

use super::interceptor::intercept_combine;
use super::pipeline::{EncodedReducer, TypedPipelines};
use super::planner::Planner;
use super::{ShuffleSpec, Target};
use crate::error::{Error, ErrorKind, JobResult, Result};
use crate::key::{self, Key};
use crate::operator::combine::CombineOperator;
use crate::operator::combiner::Combiner;
use crate::operator::reduce::decode_key;
use crate::operator::traits::Reducer;
use crate::operator::value_encoding::ValueEncoding;
use crate::operator::values::Values;
use crate::shuffle::ValueOrder;
use crate::shuffle::parts::Partitioner;
use crate::util::panic::catch_panic;
use crate::value::Value;
use crate::value::codec::Codec;

/// How a shuffle groups pairs by key.
pub(crate) struct Grouping<K, V> {
    values: ValueGrouping<K, V>,
    partitioner: Option<Partitioner>,
}

enum ValueGrouping<K, V> {
    InputOrder,
    Sorted(ValueEncoding<V>),
    Combined(AppendCombine<K, V>, FoldValues<V>),
}

/// Appends the combining table to the pipelines before the shuffle.
type AppendCombine<K, V> =
    Box<dyn FnOnce(&Planner, TypedPipelines<K, V>) -> TypedPipelines<K, V> + Send>;
/// Combines a key's values after the shuffle.
type FoldValues<V> = Arc<dyn Fn(&mut Values<'_, V>) -> JobResult + Send + Sync>;

impl<K: Key, V: Value> Grouping<K, V> {
    fn new(values: ValueGrouping<K, V>) -> Self {
        Self {
            values,
            partitioner: None,
        }
    }

    pub(crate) fn in_input_order() -> Self {
        Self::new(ValueGrouping::InputOrder)
    }

    pub(crate) fn sorted() -> Self
    where
        V: Key,
    {
        Self::new(ValueGrouping::Sorted(ValueEncoding::ordered()))
    }

    pub(crate) fn combined<Form: 'static>(combiner: impl Combiner<V, Form>) -> Self {
        let fold_combiner = combiner.clone();
        let fold: FoldValues<V> = Arc::new(move |values| values.combine(&fold_combiner));
        let append_combine: AppendCombine<K, V> = Box::new(|planner, pairs| {
            let interceptor = planner.interceptor.clone();
            let stage = planner.plan.stages.len();
            pairs.append(Some("combine"), move |worker, next| match &interceptor {
                Some(interceptor) if interceptor.replaces_combining_tables() => {
                    intercept_combine(interceptor.clone(), stage, combiner.clone(), next)
                }
                _ => Box::new(CombineOperator::new(worker, combiner.clone(), next)),
            })
        });
        Self::new(ValueGrouping::Combined(append_combine, fold))
    }

    pub(crate) fn set_partitioner(
        &mut self,
        partitioner: impl Fn(&K, usize) -> usize + Send + Sync + 'static,
    ) {
        self.partitioner = Some(Arc::new(move |encoded_key, count| {
            let key = key::decode::<K>(encoded_key)?;
            let reason = match catch_panic(|| partitioner(&key, count)) {
                Ok(part) if part < count => return Ok(part),
                Ok(part) => format!("chose part {part}, but the parts are 0 to {}", count - 1),
                Err(panic) => panic,
            };
            let key = key::show::<K>(encoded_key);
            let message = format!("key {key}: the partitioner {reason}");
            Err(Error::new(ErrorKind::Function, message))
        }));
    }

    /// Shuffles the pairs, and passes on each value with its key.
    pub(crate) fn shuffle(
        self,
        planner: &mut Planner,
        pairs: TypedPipelines<K, V>,
    ) -> Result<TypedPipelines<K, V>> {
        self.reduce_encoded(planner, pairs, "sort", |key, values, out| {
            values.for_each(|value| out.emit_encoded(key, value));
            Ok(())
        })
    }

    pub(crate) fn reduce<R: Reducer<Key = K, Value = V>>(
        self,
        planner: &mut Planner,
        pairs: TypedPipelines<K, V>,
        mut reducer: R,
    ) -> Result<TypedPipelines<R::OutKey, R::OutValue>> {
        let mut last_key = PerWorkerCell::default();
        self.reduce_encoded(planner, pairs, "reduce", move |key, values, out| {
            reducer.reduce(decode_key(last_key.get_mut(), key)?, values, out)
        })
    }

    /// Shuffles the pairs, and calls `reduce` with each encoded key and its values.
    pub(crate) fn reduce_encoded<K2: Key, V2: Serialize + 'static>(
        self,
        planner: &mut Planner,
        mut pairs: TypedPipelines<K, V>,
        name: &str,
        mut reduce: impl EncodedReducer<V, K2, V2>,
    ) -> Result<TypedPipelines<K2, V2>> {
        let form = match self.values {
            ValueGrouping::Sorted(form) => form,
            _ => ValueEncoding::Codec(Codec::for_type::<V>()?),
        };
        let (order, fold) = match self.values {
            ValueGrouping::Sorted(_) => (ValueOrder::Ascending, None),
            ValueGrouping::Combined(append_combine, fold) => {
                pairs = append_combine(planner, pairs);
                (ValueOrder::Any, Some(fold))
            }
            // Zero-sized values are all equal, so their order is irrelevant.
            ValueGrouping::InputOrder if size_of::<V>() == 0 => (ValueOrder::Any, None),
            ValueGrouping::InputOrder => (ValueOrder::Input, None),
        };
        let spec = ShuffleSpec {
            order,
            combines: fold.is_some(),
            partitioner: self.partitioner,
        };
        let stage = planner.add_stage::<K, V>(pairs.encode(form), Target::Shuffle(spec));
        let reduced =
            TypedPipelines::from_groups::<K, V>(stage, name, form, move |key, mut values, out| {
                if let Some(fold) = &fold
                    && !values.is_single()
                {
                    fold(&mut values)?;
                }
                reduce(key, values, out)
            });
        Ok(reduced)
    }
}

/// Scratch space of a closure that is cloned for each worker: a clone starts empty.
///
/// The mutex is never locked. It only makes the cell `Sync` without requiring that of `T`.
pub(crate) struct PerWorkerCell<T>(Mutex<Option<T>>);

impl<T> PerWorkerCell<T> {
    #[inline(always)]
    pub(crate) fn get_mut(&mut self) -> &mut Option<T> {
        self.0.get_mut()
    }
}

impl<T> Default for PerWorkerCell<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Clone for PerWorkerCell<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}
