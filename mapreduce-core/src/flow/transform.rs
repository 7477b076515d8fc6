//! Operators that transform one pair at a time.

use std::sync::Arc;

use serde::Serialize;

use super::Flow;
use crate::error::JobResult;
use crate::key::Key;
use crate::operator::emit::Emit;
use crate::operator::reduce::decode_key;
use crate::operator::traits::Outcome;
use crate::plan::pipeline::TypedPipelines;

impl<K: Key, V: Serialize + Send + 'static> Flow<K, V> {
    /// Replaces each pair.
    pub fn map<K2: Key, V2: Serialize + Send + 'static>(
        self,
        map: impl Fn(&K, V) -> (K2, V2) + Send + Sync + 'static,
    ) -> Flow<K2, V2> {
        self.map_pipelines(|pairs| {
            pairs.apply_decoded("map", move |key, _, value, out| {
                let (key, value) = map(key, value);
                out.emit(key, value);
                Ok(())
            })
        })
    }

    /// Replaces each value, and keeps its key.
    pub fn map_values<V2: Serialize + Send + 'static>(
        self,
        map: impl Fn(V) -> V2 + Send + Sync + 'static,
    ) -> Flow<K, V2> {
        self.map_pipelines(|pairs| pairs.map_values(Some("map_values"), map))
    }

    /// Keeps the pairs for which `keep` is true.
    pub fn filter(self, keep: impl Fn(&K, &V) -> bool + Send + Sync + 'static) -> Self {
        self.map_pipelines(|pairs| {
            pairs.apply_decoded("filter", move |key, encoded, value, out| {
                if keep(key, &value) {
                    out.emit_encoded(encoded, value);
                }
                Ok(())
            })
        })
    }

    /// Replaces each pair with what `map` emits. Keys can be emitted borrowed, and an error fails
    /// the job.
    pub fn flat_map<K2: Key, V2: Serialize + Send + 'static, R: Outcome>(
        self,
        map: impl Fn(&K, V, &mut Emit<K2, V2>) -> R + Send + Sync + 'static,
    ) -> Flow<K2, V2> {
        self.map_pipelines(|pairs| {
            pairs.apply_decoded("flat_map", move |key, _, value, out| {
                map(key, value, out).into_result()
            })
        })
    }

    pub(super) fn map_pipelines<K2: 'static, V2: 'static>(
        self,
        append: impl FnOnce(TypedPipelines<K, V>) -> TypedPipelines<K2, V2> + Send + 'static,
    ) -> Flow<K2, V2> {
        Flow(self.0.then(|_, pairs| Ok(append(pairs))))
    }
}

impl<K: Key, V: Serialize + 'static> TypedPipelines<K, V> {
    /// Appends a function of each decoded key, its encoding, and its value.
    fn apply_decoded<K2: Key, V2: Serialize + 'static>(
        self,
        name: &'static str,
        function: impl Fn(&K, &[u8], V, &mut Emit<K2, V2>) -> JobResult + Send + Sync + 'static,
    ) -> TypedPipelines<K2, V2> {
        let function = Arc::new(function);
        self.apply(Some(name), move |_| {
            let function = function.clone();
            let mut last_key = None;
            move |key: &[u8], value, out: &mut _| {
                function(decode_key(&mut last_key, key)?, key, value, out)
            }
        })
    }

    pub(super) fn map_values<V2: Serialize + 'static>(
        self,
        name: Option<&'static str>,
        map: impl Fn(V) -> V2 + Send + Sync + 'static,
    ) -> TypedPipelines<K, V2> {
        let map = Arc::new(map);
        self.apply(name, move |_| {
            let map = map.clone();
            move |key: &[u8], value, out: &mut Emit<K, V2>| {
                out.emit_encoded(key, map(value));
                Ok(())
            }
        })
    }
}
