//! The keys of a scenario.

use indexmap::IndexMap;
use serde::Deserialize;
use toml::{Table, Value};

use super::quantities::{Amount, Count, Moment, Names, Share, Span, Wait};

pub(super) trait Keyed {
    const KEYS: &[&str];
}

/// Any key may be left out.
macro_rules! tables {
    ($($name:ident { $($(#[$attribute:meta])* $key:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a table")]
        pub(crate) struct $name {
            $($(#[$attribute])* pub $key: $type,)*
        }

        impl Keyed for $name {
            const KEYS: &[&str] = &[$(stringify!($key)),*];
        }
    )*};
}

tables! {
    Written {
        file: Option<String>,
        protocol: Option<String>,
        seed: Option<Count>,
        enactments: Option<Count>,
        start: Option<Moment>,
        zone: Option<handsel_engine::Zone>,
        until: Option<Span>,
        max_moves: Option<Count>,
        max_starts: Option<Count>,
        arrivals: Arriving,
        think: Option<Wait>,
        network: Option<Link>,
        crash: Option<Crash>,
        population: IndexMap<String, Group>,
        cast: IndexMap<String, String>,
        meet: IndexMap<String, Value>,
        meetings: Vec<IndexMap<String, String>>,
        params: IndexMap<String, Table>,
        policies: IndexMap<String, Value>,
        policy_timeout: Option<Span>,
        fallback: Option<Value>,
        measures: IndexMap<String, Gauge>,
        expect: Option<Names>,
        sweep: Sweeping,
    }
    Arriving {
        every: Option<Wait>,
        at_once: Option<Count>,
    }
    Link {
        delay: Option<Wait>,
        drop: Option<Share>,
        resend: Option<Span>,
        duplicate: Option<Share>,
        reorder: Option<Share>,
        hold: Option<Wait>,
    }
    Crash {
        after: Option<Wait>,
        every: Option<Span>,
        #[serde(rename = "for")]
        downtime: Option<Wait>,
    }
    Group {
        agent: Option<String>,
        plays: Option<Names>,
        count: Option<Count>,
        share: Option<Share>,
        weight: Option<Amount>,
        policy: Option<Value>,
        params: Table,
        beliefs: IndexMap<String, Vec<Value>>,
        think: Option<Wait>,
        network: Option<Link>,
        crash: Option<Crash>,
        kinds: IndexMap<String, Group>,
    }
    Picking {
        from: Option<Names>,
        pick: Option<String>,
        near: Option<String>,
        within: Option<Count>,
    }
    Gauge {
        count: Option<String>,
        share: Option<String>,
        sum: Option<String>,
        mean: Option<String>,
        min: Option<String>,
        max: Option<String>,
        #[serde(rename = "if")]
        condition: Option<String>,
        of: Option<String>,
        unit: Option<Span>,
    }
    Sweeping {
        replications: Option<Count>,
        grid: Table,
        expect: Option<Value>,
    }
}
