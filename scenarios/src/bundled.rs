//! The protocols that can be run, or used, by name.

use handsel_engine::Source;

#[derive(Clone, Copy, Debug)]
pub struct Bundled {
    pub name: &'static str,
    /// The one of its file's protocols that the name stands for.
    pub protocol: &'static str,
    pub description: &'static str,
    file: &'static str,
    text: &'static str,
}

pub(crate) const PREFIX: &str = "bundled:/";

macro_rules! bundled {
    ($($name:literal = $protocol:ident in $file:literal, $description:literal;)*) => {
        pub const BUNDLED: &[Bundled] = &[$(Bundled {
            name: $name,
            protocol: stringify!($protocol),
            description: $description,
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
}

impl Bundled {
    pub fn named(name: &str) -> Option<&'static Self> {
        BUNDLED.iter().find(|bundled| bundled.name == name)
    }

    pub fn source(&self) -> Source {
        Source::new(format!("{PREFIX}{}", self.file), self.text)
    }
}
