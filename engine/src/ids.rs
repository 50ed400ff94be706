//! Interned names: each is a position in one of a protocol's or an agent's lists.

use std::ops::{Index, IndexMut};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident($width:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name($width);

        impl $name {
            /// The limits on a protocol's size keep every position within range.
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as $width)
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        ids!(@index $name, [T]);
        ids!(@index $name, Vec<T>);
    )*};
    (@index $name:ident, $list:ty) => {
        impl<T> Index<$name> for $list {
            type Output = T;

            #[inline]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> IndexMut<$name> for $list {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    };
}

ids! {
    /// A role of a protocol.
    RoleId(u8);
    /// A message of a protocol.
    MessageId(u16);
    /// A commitment declared by a protocol.
    CommitmentId(u16);
    /// An outcome of a protocol.
    OutcomeId(u16);
    /// A kind of belief that an agent declares.
    BeliefId(u16);
    /// A rule of an agent.
    RuleId(u16);
    /// A variable of a rule.
    VariableId(u32);
    /// A bit of a protocol's state.
    Bit(u32);
}

/// A set of a protocol's roles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Roles(u64);

impl Roles {
    #[inline]
    pub fn contains(self, role: RoleId) -> bool {
        self.0 & (1 << role.0) != 0
    }

    #[inline]
    pub fn with(self, role: RoleId) -> Self {
        Self(self.0 | 1 << role.0)
    }

    #[inline]
    pub fn without(self, role: RoleId) -> Self {
        Self(self.0 & !(1 << role.0))
    }

    #[inline]
    pub fn shared_with(self, others: Self) -> Self {
        Self(self.0 & others.0)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The member that follows `role` when the roles stand in a circle.
    #[inline]
    pub fn next_after(self, role: RoleId) -> Option<RoleId> {
        let start = u32::from(role.0) + 1;
        let distance = self.0.rotate_right(start).trailing_zeros();
        (!self.is_empty()).then_some(RoleId(((start + distance) % u64::BITS) as u8))
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = RoleId> + Clone {
        crate::bits::ones(self.0).map(RoleId::new)
    }
}

impl FromIterator<RoleId> for Roles {
    fn from_iter<I: IntoIterator<Item = RoleId>>(roles: I) -> Self {
        roles.into_iter().fold(Self::default(), Self::with)
    }
}
