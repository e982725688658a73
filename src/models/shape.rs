//! A network's layers.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    X = 0,
    Y = 1,
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::X { Self::Y } else { Self::X }
    }
}

/// What a layer's units hold, and so what it means to recall them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// ±1, each of which must come back.
    Signs,
    /// Grey levels, which must come back closely.
    Grey,
    /// A code that nobody reads: it only has to be activated.
    Code,
}

#[derive(Debug, Clone, Copy)]
pub struct Units {
    pub count: usize,
    pub role: Role,
}

#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub x: Units,
    /// `None` in an auto-associative network.
    pub y: Option<Units>,
}

impl Shape {
    /// An auto-associative network's x stands in for its y.
    pub fn side(&self, side: Side) -> Units {
        if side == Side::X { self.x } else { self.y.unwrap_or(self.x) }
    }

    /// The sides that exist.
    pub fn sides(&self) -> &'static [Side] {
        if self.y.is_some() { &[Side::X, Side::Y] } else { &[Side::X] }
    }

    /// The units of all its layers.
    pub fn units(&self) -> usize {
        self.x.count + self.y.map_or(0, |y| y.count)
    }

    pub fn has_grey(&self) -> bool {
        self.x.role == Role::Grey || self.side(Side::Y).role == Role::Grey
    }

    /// Whether the way back from y ends on grey levels.
    pub fn has_grey_return(&self) -> bool {
        self.y.is_some() && self.x.role == Role::Grey
    }

    /// The entries of one weight matrix.
    pub fn area(&self) -> usize {
        self.x.count * self.side(Side::Y).count
    }
}
