//! How curves are told apart: by Okabe and Ito's colour-blind-safe palette, and in grey by their markers.

use plotters::style::RGBColor;

/// A polygon around the origin.
type Marker = &'static [(i32, i32)];

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pen {
    pub(super) colour: RGBColor,
    pub(super) marker: Marker,
    pub(super) dashed: bool,
}

impl Pen {
    pub const BLUE: Self = Self::solid(0x0072B2, &[(-6, -6), (6, -6), (6, 6), (-6, 6)]);
    pub const RED: Self = Self::solid(0xD55E00, &[(0, -9), (8, 6), (-8, 6)]);
    pub const GREEN: Self = Self::solid(0x009E73, &[(0, -9), (8, 0), (0, 9), (-8, 0)]);
    pub const PURPLE: Self = Self::solid(0xCC79A7, &[(0, 9), (8, -6), (-8, -6)]);
    pub const ORANGE: Self = Self::solid(0xE69F00, &[(9, 0), (-6, 8), (-6, -8)]);
    pub const SKY: Self = Self::solid(0x56B4E9, &[(7, 0), (4, 7), (-4, 7), (-7, 0), (-4, -7), (4, -7)]);
    pub const BLACK: Self = Self::solid(0x000000, &[(-9, 0), (6, 8), (6, -8)]);
    pub const GREY: Self = Self::solid(0x808080, &[]);
    /// For ceilings and predictions.
    pub const REFERENCE: Self = Self { dashed: true, ..Self::solid(0x000000, &[]) };
    /// For the values of one parameter, in order.
    pub const SERIES: [Self; 4] = [Self::BLUE, Self::RED, Self::GREEN, Self::PURPLE];

    const fn solid(colour: u32, marker: Marker) -> Self {
        let [_, red, green, blue] = colour.to_be_bytes();
        Self { colour: RGBColor(red, green, blue), marker, dashed: false }
    }
}
