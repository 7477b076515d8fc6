//! The results of a job that a test runs in memory.

use std::any::{Any, type_name};
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::key::Key;
use crate::operator::collect::CollectedPairs;

/// The pairs, routes, counters and named sinks of a function or job under test.
#[derive(Debug)]
pub struct Results<K, V> {
    /// The pairs that have no route, in order.
    pub pairs: Vec<(K, V)>,
    /// The pairs that were passed to `emit_to`, by route.
    pub routes: BTreeMap<String, Vec<(K, V)>>,
    /// The total of each counter that was passed to `count`.
    pub counters: BTreeMap<String, u64>,
    sinks: BTreeMap<String, Box<dyn Any>>,
}

impl<K: Key, V: 'static> Results<K, V> {
    pub(super) fn new(
        collected: &CollectedPairs<K, V>,
        counters: BTreeMap<String, u64>,
        sinks: BTreeMap<String, Box<dyn Any>>,
    ) -> Self {
        let (all_pairs, pair_routes) = collected.take();
        let mut pair_routes = pair_routes.into_iter().peekable();
        let mut pairs = Vec::new();
        let mut routes = BTreeMap::<_, Vec<_>>::new();
        for (index, pair) in all_pairs.into_iter().enumerate() {
            match pair_routes.next_if(|(routed_index, _)| *routed_index == index) {
                Some((_, route)) => routes.entry(route).or_default().push(pair),
                None => pairs.push(pair),
            }
        }
        Self {
            pairs,
            routes,
            counters,
            sinks,
        }
    }

    /// Removes the sink of `write_to(name)`, and returns its pairs and routes.
    ///
    /// # Panics
    /// If there is no such sink, or its pairs are not of `K2` and `V2`.
    #[track_caller]
    pub fn take_sink<K2: Key, V2: 'static>(&mut self, name: &str) -> Results<K2, V2> {
        let Some(sink) = self.sinks.remove(name) else {
            panic!(
                "no sink is called `{name}`; the sinks are {:?}",
                self.sinks.keys()
            );
        };
        let Some(collected) = sink.downcast_ref::<Arc<CollectedPairs<K2, V2>>>() else {
            panic!(
                "the pairs of sink `{name}` are not `{}`",
                type_name::<(K2, V2)>()
            );
        };
        Results::new(collected, BTreeMap::new(), BTreeMap::new())
    }

    pub(crate) fn map_values<V2>(self, map: fn(V) -> V2) -> Results<K, V2> {
        let map_pairs =
            |pairs: Vec<_>| Vec::from_iter(pairs.into_iter().map(|(key, value)| (key, map(value))));
        let routes = self.routes.into_iter();
        Results {
            pairs: map_pairs(self.pairs),
            routes: routes
                .map(|(route, pairs)| (route, map_pairs(pairs)))
                .collect(),
            counters: self.counters,
            sinks: self.sinks,
        }
    }
}
