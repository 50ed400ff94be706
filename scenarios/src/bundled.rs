//! The protocols that can be run, or used, by name.

use handsel_engine::Source;

#[derive(Clone, Copy, Debug)]
pub struct Bundled {
    pub name: &'static str,
    /// The one of its file's protocols that the name stands for.
    pub protocol: &'static str,
    pub description: &'static str,
    /// A study's scenario, in TOML.
    pub scenario: Option<&'static str>,
    file: &'static str,
    text: &'static str,
}

pub(crate) const PREFIX: &str = "bundled:/";

macro_rules! bundled {
    (@text) => { None };
    (@text $file:literal) => { Some(include_str!(concat!("../studies/", $file))) };
    ($($name:literal = $protocol:ident in $file:literal $(with $scenario:literal)?, $description:literal;)*) => {
        pub const BUNDLED: &[Bundled] = &[$(Bundled {
            name: $name,
            protocol: stringify!($protocol),
            description: $description,
            scenario: bundled!(@text $($scenario)?),
            file: $file,
            text: include_str!(concat!("../protocols/", $file)),
        }),*];
    };
}

bundled! {
    "purchase" = Purchase in "purchase.hsl", "Request, offer, accept, goods and pay";
    "purchase-returns" = Returnable in "purchase-returns.hsl", "The goods go back, and the money too";
    "purchase-reminders" = Reminded in "purchase-reminders.hsl", "A slow payer is reminded";
    "purchase-pay-first" = Prepaid in "purchase.hsl", "No goods before payment";
    "purchase-goods-first" = Postpaid in "purchase.hsl", "No payment before goods";
    "purchase-discount" = Discounted in "purchase-discount.hsl", "Paying earns a discount next time";
    "purchase-standoff" = Standoff in "purchase.hsl", "Each side insists that the other goes first";
    "exchange" = Shopping in "exchange.hsl", "Preferences give a clear choice, both unclear ones and a Noop";
    "order" = Order in "order.hsl", "Fields, instalments, deadlines and two written agents";
    "loan" = Loan in "loan.hsl", "Three agents with beliefs lend a library book";
    "subscription" = Subscription in "subscription.hsl", "A commitment for each monthly bill, paid oldest first";
    "support" = Support in "support.hsl", "A deadline that pauses while the customer is awaited";
    "confidentiality" = Confidentiality in "confidentiality.hsl", "A secret to keep for two years, unless it is published";
    "payments" = PayByInt in "payments.hsl", "Paying through a middleman, and the maps by which it refines paying";
    "market" = Market in "market.hsl" with "market.toml", "A study: sellers who cheat, and a platform that remembers";
    "contract-net" = ContractNet in "contract-net.hsl" with "contract-net.toml", "A study: 50 bidders, a deadline and one winner";
    "normal-runs" = Guided in "normal-runs.hsl" with "normal-runs.toml", "A study: the share of normal runs, with preferences and without";
}

impl Bundled {
    pub fn named(name: &str) -> Option<&'static Self> {
        BUNDLED.iter().find(|bundled| bundled.name == name)
    }

    pub fn scenario_source(&self) -> Option<Source> {
        Some(Source::new(format!("{PREFIX}{}.toml", self.name), self.scenario?))
    }

    pub fn source(&self) -> Source {
        Source::new(format!("{PREFIX}{}", self.file), self.text)
    }
}
