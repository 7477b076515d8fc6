//! Decides when the combining table grows, is flushed, or is bypassed.
//!
//! A hit saves shuffling a pair; a miss adds the cost of a lookup. So the table grows
//! unconditionally while it is small, and after that only if most lookups hit. A full table with a
//! low hit rate is flushed, in case the set of keys has changed, as in sorted input. If the hit rate
//! was low from the start, the keys are mostly distinct, and the table is bypassed with exponential
//! backoff.
//!
//! Uniformly distributed keys hit in proportion to the table's size, which gives an estimate of the
//! distinct key count. If the input is long enough to amortise it, the table grows to that count.

/// Lookups in a full table between two decisions.
const WINDOW_LOOKUPS: usize = 1 << 15;
/// A full table grows if at least this percentage of lookups hit.
const GROW_HIT_PERCENT: usize = 65;

struct Thresholds {
    /// The key count up to which the table grows whatever its hit rate.
    unconditional_key_count: usize,
    /// A full table is flushed if a smaller percentage of lookups hit.
    min_hit_percent: usize,
    /// The expected pairs per distinct key that justify a table of all the keys.
    min_pairs_per_key: usize,
}

const INLINE_VALUE_THRESHOLDS: Thresholds = Thresholds {
    unconditional_key_count: 200_000,
    min_hit_percent: 20,
    min_pairs_per_key: 2,
};

/// Stricter, because heap memory is not prefetched, and a fragmented heap slows the allocator.
const HEAP_VALUE_THRESHOLDS: Thresholds = Thresholds {
    unconditional_key_count: 30_000,
    min_hit_percent: 50,
    min_pairs_per_key: 8,
};

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    Keep,
    Grow,
    Flush,
}

#[derive(Default)]
pub(super) struct CombinePolicy {
    /// Whether the values of the current batch own heap memory.
    pub(super) values_own_heap: bool,
    /// Lookups since the last decision, until the table first overflowed.
    while_filling: HitRate,
    /// Lookups since the table first overflowed.
    while_full: HitRate,
    /// The length of the current or last bypass, in pairs.
    bypass_len: usize,
    bypass_remaining: usize,
    /// All pairs received so far.
    pair_count: usize,
    /// The estimated number of distinct keys.
    distinct_key_count: usize,
    /// The largest `distinct_key_count` that the table has been allowed to grow to.
    target_key_count: usize,
}

#[derive(Default)]
struct HitRate {
    lookups: usize,
    hits: usize,
}

impl HitRate {
    fn hit_percent(&self) -> usize {
        100 * self.hits / self.lookups.max(1)
    }
}

impl CombinePolicy {
    fn thresholds(&self) -> Thresholds {
        if self.values_own_heap {
            HEAP_VALUE_THRESHOLDS
        } else {
            INLINE_VALUE_THRESHOLDS
        }
    }

    /// Whether a table of `key_count` keys may grow without waiting for [`Action::Grow`].
    pub(super) fn allows_growth(&self, key_count: usize) -> bool {
        key_count < self.thresholds().unconditional_key_count
            || key_count < self.target_key_count + self.target_key_count / 2
    }

    /// Counts a batch of `pair_count` pairs, and returns whether it should bypass the table.
    pub(super) fn should_bypass(&mut self, pair_count: usize) -> bool {
        self.pair_count += pair_count;
        let should_bypass = self.bypass_remaining > 0;
        self.bypass_remaining = self.bypass_remaining.saturating_sub(pair_count);
        if should_bypass && self.bypass_remaining == 0 {
            tracing::debug!(bypassed_pairs = self.bypass_len, "combining resumed");
        }
        should_bypass
    }

    /// Records the lookups of a batch. `overflowed` is true if the table rejected a pair.
    /// `input_ratio` is the expected total number of pairs divided by the number so far.
    pub(super) fn record_batch(
        &mut self,
        lookups: usize,
        hits: usize,
        overflowed: bool,
        input_ratio: f64,
    ) -> Action {
        let rate = if overflowed || self.while_full.lookups > 0 {
            &mut self.while_full
        } else {
            &mut self.while_filling
        };
        rate.lookups += lookups;
        rate.hits += hits;
        if self.while_full.lookups < WINDOW_LOOKUPS {
            return Action::Keep;
        }
        let filling = std::mem::take(&mut self.while_filling);
        let full = std::mem::take(&mut self.while_full);
        let thresholds = self.thresholds();
        let expected_pairs = (self.pair_count as f64 * input_ratio) as usize;
        if let Some(estimate) = estimate_distinct_keys(&filling, &full) {
            self.distinct_key_count = estimate;
        }
        if self.distinct_key_count > self.target_key_count
            && expected_pairs >= thresholds.min_pairs_per_key * self.distinct_key_count
        {
            self.target_key_count = self.distinct_key_count;
            return Action::Grow;
        }
        if full.hit_percent() >= GROW_HIT_PERCENT {
            return Action::Grow;
        }
        if full.hit_percent() >= thresholds.min_hit_percent {
            return Action::Keep;
        }
        let hit_percent = filling.hit_percent();
        if filling.lookups > 0 && hit_percent < thresholds.min_hit_percent {
            let pairs = (4 * self.bypass_len).clamp(16 * filling.lookups, 256 * filling.lookups);
            tracing::debug!(hit_percent, bypass_pairs = pairs, "combining abandoned");
            self.bypass_len = pairs;
        } else {
            self.bypass_len = 0;
        }
        self.bypass_remaining = self.bypass_len;
        Action::Flush
    }
}

/// `None` unless the keys look uniformly distributed: the full table then hits about twice as often
/// as it did on average while it filled. With skewed keys the two rates are close.
fn estimate_distinct_keys(filling: &HitRate, full: &HitRate) -> Option<usize> {
    const MIN_HITS: usize = 200;
    let filling_rate = filling.hits as f64 / filling.lookups as f64;
    let full_rate = full.hits as f64 / full.lookups as f64;
    let is_uniform = full.hits >= MIN_HITS && (1.6..2.5).contains(&(full_rate / filling_rate));
    is_uniform.then(|| ((filling.lookups - filling.hits) as f64 / full_rate) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Simulates a table that fills and then stays full, with these hit percentages.
    fn simulate(policy: &mut CombinePolicy, percents: [usize; 2], input_ratio: f64) -> Action {
        let action = policy.record_batch(100_000, percents[0] * 1000, false, 1.0);
        assert_eq!(action, Action::Keep);
        policy.record_batch(100_000, percents[1] * 1000, true, input_ratio)
    }

    #[test]
    fn policy_follows_hit_rate() {
        let decide = |percents| {
            let mut policy = CombinePolicy::default();
            let action = simulate(&mut policy, percents, 1.0);
            (action, policy.should_bypass(1))
        };
        assert_eq!(decide([95, 97]), (Action::Grow, false), "words");
        assert_eq!(decide([30, 35]), (Action::Keep, false), "bigrams");
        assert_eq!(decide([90, 0]), (Action::Flush, false), "sorted keys");
        assert_eq!(decide([1, 2]), (Action::Flush, true), "distinct keys");
    }

    #[test]
    fn heap_values_need_higher_hit_rate() {
        let mut policy = CombinePolicy {
            values_own_heap: true,
            ..CombinePolicy::default()
        };
        assert!(!policy.allows_growth(100_000));
        assert_eq!(simulate(&mut policy, [30, 35], 1.0), Action::Flush);
    }

    #[test]
    fn table_grows_to_uniform_key_set_only_for_long_input() {
        let grows = |pair_count, input_ratio, percents| {
            let mut policy = CombinePolicy::default();
            policy.should_bypass(pair_count);
            simulate(&mut policy, percents, input_ratio);
            policy.allows_growth(950_000)
        };
        assert!(grows(2_000_000, 1.0, [5, 10]));
        assert!(grows(200_000, 10.0, [5, 10]), "long expected input");
        assert!(!grows(1_000_000, 1.0, [5, 10]), "short input");
        assert!(!grows(usize::MAX, 1.0, [8, 10]), "skewed keys");
    }
}
