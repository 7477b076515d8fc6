//! One list of tuple sizes, for the traits that tuples implement field by field.

/// Calls `$each!(field_count: index Type SecondType, ..)` for the tuples of 1 to 12 fields.
/// `SecondType` is a spare type parameter, for impls that relate two tuples field by field.
macro_rules! for_each_tuple {
    ($each:ident) => {
        $each!(1: 0 A M);
        $each!(2: 0 A M, 1 B N);
        $each!(3: 0 A M, 1 B N, 2 C O);
        $each!(4: 0 A M, 1 B N, 2 C O, 3 D P);
        $each!(5: 0 A M, 1 B N, 2 C O, 3 D P, 4 E Q);
        $each!(6: 0 A M, 1 B N, 2 C O, 3 D P, 4 E Q, 5 F R);
        $each!(7: 0 A M, 1 B N, 2 C O, 3 D P, 4 E Q, 5 F R, 6 G S);
        $each!(8: 0 A M, 1 B N, 2 C O, 3 D P, 4 E Q, 5 F R, 6 G S, 7 H T);
        $each!(9: 0 A M, 1 B N, 2 C O, 3 D P, 4 E Q, 5 F R, 6 G S, 7 H T, 8 I U);
        $each!(10: 0 A M, 1 B N, 2 C O, 3 D P, 4 E Q, 5 F R, 6 G S, 7 H T, 8 I U, 9 J V);
        $each!(11: 0 A M, 1 B N, 2 C O, 3 D P, 4 E Q, 5 F R, 6 G S, 7 H T, 8 I U, 9 J V, 10 K W);
        $each!(12: 0 A M, 1 B N, 2 C O, 3 D P, 4 E Q, 5 F R, 6 G S, 7 H T, 8 I U, 9 J V, 10 K W, 11 L X);
    };
}

pub(crate) use for_each_tuple;
