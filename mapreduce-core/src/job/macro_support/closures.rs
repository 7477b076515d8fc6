//! Closures as mappers and reducers, for jobs whose types only rustc can name.

use std::marker::PhantomData;

use serde::Serialize;

use crate::error::JobResult;
use crate::format::reads::Reads;
use crate::input::record::Record;
use crate::job::Job;
use crate::job::builder::{Grouped, Mapped};
use crate::key::Key;
use crate::operator::combiner::{ByValue, Combiner};
use crate::operator::emit::Emit;
use crate::operator::traits::{Mapper, Outcome, Reducer};
use crate::operator::values::Values;
use crate::value::Value;

/// A mapper or reducer that consists of a closure and its context.
struct Adapter<F, C, Types> {
    function: F,
    context: C,
    types: PhantomData<fn() -> Types>,
}

impl<F, C, Types> Adapter<F, C, Types> {
    fn new(function: F, context: C) -> Self {
        let types = PhantomData;
        Self {
            function,
            context,
            types,
        }
    }
}

impl<F: Clone, C: Clone, Types> Clone for Adapter<F, C, Types> {
    fn clone(&self) -> Self {
        Self::new(self.function.clone(), self.context.clone())
    }
}

/// The bounds on anything that is cloned for each worker.
pub trait PerWorker: Clone + Send + Sync + 'static {}

impl<T: Clone + Send + Sync + 'static> PerWorker for T {}

impl<F, C: PerWorker, K: Key, V: Serialize + Send + 'static> Mapper
    for Adapter<F, (Reads, C), (K, V)>
where
    F: Fn(Record<'_>, &mut Emit<K, V>, &mut C) -> JobResult + PerWorker,
{
    type Key = K;
    type Value = V;

    fn reads(&self) -> Reads {
        self.context.0.clone()
    }

    #[inline(always)]
    fn map(&mut self, record: Record<'_>, out: &mut Emit<K, V>) -> JobResult {
        (self.function)(record, out, &mut self.context.1)
    }
}

impl<F, C: PerWorker, K: Key, V: Value, K2: Key, V2: Serialize + Send + 'static> Reducer
    for Adapter<F, C, (K, V, K2, V2)>
where
    F: Fn(&K, Values<'_, V>, &mut Emit<K2, V2>, &mut C) -> JobResult + PerWorker,
{
    type Key = K;
    type Value = V;
    type OutKey = K2;
    type OutValue = V2;

    #[inline(always)]
    fn reduce(&mut self, key: &K, values: Values<'_, V>, out: &mut Emit<K2, V2>) -> JobResult {
        (self.function)(key, values, out, &mut self.context)
    }
}

// These are methods so that the compiler knows the types so far when it reaches each closure.

#[doc(hidden)]
impl<K: Key, V: Serialize + Send + 'static> Job<K, V> {
    pub fn map_closure<C: PerWorker>(
        reads: Reads,
        context: C,
        map: impl Fn(Record<'_>, &mut Emit<K, V>, &mut C) -> JobResult + PerWorker,
    ) -> Mapped<K, V> {
        Self::map(Adapter::<_, _, (K, V)>::new(map, (reads, context)))
    }
}

#[doc(hidden)]
impl<K: Key, V: Value> Mapped<K, V> {
    pub fn combine_closure<R: Outcome>(
        self,
        combine: impl Fn(&mut V, V) -> R + PerWorker,
    ) -> Grouped<K, V> {
        self.combine::<()>(combine)
    }

    pub fn combine_by_value_closure(self, combine: impl Fn(V, V) -> V + PerWorker) -> Grouped<K, V>
    where
        V: Default,
    {
        self.combine::<ByValue>(combine)
    }
}

macro_rules! reduce_closure {
    ($($Builder:ident),*) => {$(
        #[doc(hidden)]
        impl<K: Key, V: Value> $Builder<K, V> {
            pub fn reduce_closure<K2: Key, V2: Serialize + Send + 'static, C: PerWorker>(
                self,
                context: C,
                reduce: impl Fn(&K, Values<'_, V>, &mut Emit<K2, V2>, &mut C) -> JobResult + PerWorker,
            ) -> Job<K2, V2> {
                self.reduce(Adapter::<_, _, (K, V, K2, V2)>::new(reduce, context))
            }
        }
    )*};
}

reduce_closure!(Mapped, Grouped);

/// Tells the compiler that a reducer emits the types that it takes.
#[inline(always)]
pub fn keep_types<K, V>(_key: &K, _values: &Values<'_, V>, _out: &Emit<K, V>) {}

/// Calls `body` as an `FnOnce`, which alone may return a borrow of a captured `&mut`.
#[inline(always)]
pub fn call_once<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// Applies the `combiner` of `#[combine(with = ..)]`. It comes last, so that `V` is known first.
#[inline(always)]
pub fn combine_field<V, Form>(
    into: &mut V,
    value: V,
    combiner: impl Combiner<V, Form>,
) -> JobResult {
    combiner.combine(into, value)
}
