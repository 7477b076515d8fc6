//! Sums of integers are checked, and sums of floats are exact.

use std::time::Duration;

use mapreduce_core::combine::{self, ExactSum, Mean, Total};
use proptest::collection::vec;
use proptest::num::f64::{ANY, NEGATIVE, NORMAL, POSITIVE, SUBNORMAL, ZERO};
use proptest::prelude::*;

use crate::laws::{for_all, picks, regroup};

fn sum_exactly(floats: &[f64]) -> f64 {
    ExactSum::from_iter(floats.iter().copied()).value()
}

fn finite_float() -> impl Strategy<Value = f64> {
    POSITIVE | NEGATIVE | NORMAL | SUBNORMAL | ZERO
}

#[test]
fn same_sign_overflow_is_independent_of_grouping() {
    for_all((vec(-60..=0_i8, 1..8), picks()), |(values, picks)| {
        let expected = i8::try_from(values.iter().map(|&n| i32::from(n)).sum::<i32>()).ok();
        let sum = regroup(
            values.into_iter().map(Some).collect(),
            &picks,
            |sum, value| {
                *sum = sum
                    .zip(value)
                    .and_then(|(mut sum, value)| combine::sum(&mut sum, value).ok().map(|()| sum));
            },
        );
        assert_eq!(sum, expected);
    });
}

#[test]
fn tuples_and_arrays_add_field_by_field() {
    let second = Duration::from_secs(1);
    let mut sum = ([1_u8, 2], second, ExactSum::from(0.5));
    combine::sum(&mut sum, ([10, 20], second, 1.into())).unwrap();
    assert_eq!(sum, ([11, 22], 2 * second, 1.5.into()));

    let error = combine::sum(&mut sum, ([0, 255], second, 0.into())).unwrap_err();
    assert_eq!(error.to_string(), "the sum overflows `u8`");
}

#[test]
fn total_fails_only_if_whole_sum_overflows() {
    for_all(vec(any::<(i8, u8)>(), 0..6), |pairs| {
        let (signed, unsigned): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let first = i8::try_from(signed.iter().map(|&n| i32::from(n)).sum::<i32>()).ok();
        let second = u8::try_from(unsigned.iter().map(|&n| i32::from(n)).sum::<i32>()).ok();
        assert_eq!(i8::total(signed.into_iter()), first);
        assert_eq!(
            Total::total(unsigned.into_iter().map(|n| [n])),
            second.map(|n| [n])
        );
        assert_eq!(Total::total(pairs.into_iter()), first.zip(second));
    });
    assert_eq!(f64::total([0.5, 2.0].into_iter()), Some(2.5));
    assert_eq!(Duration::total([Duration::MAX; 2].into_iter()), None);
}

#[test]
fn exact_sums_and_means_are_the_same_in_any_grouping() {
    let floats = prop_oneof![
        vec(ANY, 1..20),
        vec(finite_float(), 1..20),
        vec(-1e9..1e9, 1..20)
    ];
    for_all((floats, picks()), |(floats, picks)| {
        let singles = floats
            .iter()
            .map(|&x| (ExactSum::from(x), Mean::from(x)))
            .collect();
        let (sum, mean) = regroup(singles, &picks, |sum, value| {
            combine::sum(sum, value).unwrap()
        });
        assert_eq!(sum.value().to_bits(), sum_exactly(&floats).to_bits());
        assert_eq!(sum, floats.iter().copied().collect());
        assert_eq!(mean, floats.into_iter().collect());
    });
}

/// The hardware rounds a sum of two correctly, and everything else here cancels.
#[test]
fn exact_sum_is_rounded_once() {
    let near = (finite_float(), -2.0..2.0, -70..70)
        .prop_map(|(a, b, shift)| (a, a * b * 2_f64.powi(shift)));
    let pairs = prop_oneof![(finite_float(), finite_float()), near];
    for_all((pairs, vec(finite_float(), 0..4)), |((a, b), noise)| {
        let negated_noise = noise.iter().map(|x| -x);
        let floats: Vec<_> = [a]
            .into_iter()
            .chain(negated_noise)
            .chain([b])
            .chain(noise.clone())
            .collect();
        assert_eq!(sum_exactly(&floats).to_bits(), (a + b + 0.0).to_bits());
    });
}

#[test]
fn smallest_bit_breaks_rounding_tie() {
    let (half_step, tiny) = (f64::EPSILON / 2.0, 5e-324);
    for sign in [1.0, -1.0] {
        let sum = |last: f64| sign * sum_exactly(&[sign, sign * half_step, sign * last]);
        assert_eq!(
            [sum(-tiny), sum(0.0), sum(tiny)],
            [1.0, 1.0, 1.0 + f64::EPSILON]
        );
    }
}

#[test]
fn exact_sum_handles_extreme_values() {
    assert_eq!(sum_exactly(&[0.1; 10]), 1.0);
    assert_eq!(sum_exactly(&[f64::MAX, f64::MAX]), f64::INFINITY);
    assert_eq!(sum_exactly(&[f64::MAX, f64::MAX, -f64::MAX]), f64::MAX);
    assert_eq!(sum_exactly(&[1.0, f64::NEG_INFINITY]), f64::NEG_INFINITY);
    assert!(sum_exactly(&[f64::INFINITY, 1.0, f64::NEG_INFINITY]).is_nan());
    assert_eq!(
        ExactSum::from_iter([i64::MAX, -(i64::MAX - 1)]).value(),
        1.0
    );
    assert_eq!(Mean::from_iter([f64::MAX; 4]).value(), f64::MAX);
    assert!(Mean::default().value().is_nan());
}

#[test]
fn exact_sum_and_mean_serialize_as_numbers() {
    let json = serde_json::to_string(&(ExactSum::from_iter([1, 2]), Mean::from_iter([1, 2])));
    assert_eq!(json.unwrap(), "[3.0,1.5]");
    assert_eq!(serde_json::from_str::<ExactSum>("3").unwrap(), 3.0.into());

    let error = serde_json::from_str::<Mean>("1.5").unwrap_err();
    assert!(error.to_string().contains("as an `f64`"), "{error}");
}
