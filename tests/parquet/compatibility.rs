//! Output of an earlier release stays readable.

use std::collections::BTreeMap;

use mapreduce_core::Input;
use mapreduce_core::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// [`create_orders`] as written by commit 64c1c00, with the key `()`. Do not regenerate it.
const RELEASED_FILE: &[u8] = include_bytes!("written_by_64c1c00.parquet");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Order {
    id: u64,
    quantity: i8,
    is_paid: bool,
    weight: Option<f32>,
    price: f64,
    customer: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    note: String,
    always_null: Option<u8>,
    tags: Vec<Option<String>>,
    addresses: BTreeMap<u16, Address>,
    span: Option<(u32, char)>,
    status: Status,
    checksum: u128,
    document: serde_json::Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Address {
    city: String,
    floors: Vec<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Status {
    #[default]
    Open,
    Shipped {
        days: u8,
    },
}

fn create_orders() -> Vec<Order> {
    let address = Address {
        city: "São Paulo".into(),
        floors: vec![-1, 2],
    };
    let full = Order {
        id: u64::MAX,
        quantity: i8::MIN,
        is_paid: true,
        weight: Some(0.1),
        price: 19.99,
        customer: "a name of more than twelve bytes".into(),
        note: "fragile".into(),
        always_null: None,
        tags: vec![Some("new".into()), None],
        addresses: [(u16::MAX, address)].into(),
        span: Some((u32::MAX, 'é')),
        status: Status::Shipped { days: 3 },
        checksum: u128::MAX,
        document: json!({"a": [1.5, null]}),
    };
    vec![Order::default(), full, Order::default()]
}

#[test]
fn file_written_by_64c1c00_reads_back() {
    defmapreduce!(orders, mapper: |order: Order, out: &mut Emit<(), Order>| out.emit((), order), map_only);
    let input = Input::from_bytes("orders.parquet", RELEASED_FILE.to_vec());
    let rows = get_orders_job().input(input).collect().unwrap();
    assert_eq!(
        Vec::from_iter(rows.into_iter().map(|pair| pair.1)),
        create_orders()
    );
}
