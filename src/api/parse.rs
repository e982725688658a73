//! Reads a [`Value`] in one pass. An untagged enum would parse it twice and lose the path of an error.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Map;

use super::{Cells, Value};
use crate::error::quoted;

/// No array in a request is longer, whatever the limits: parsed, it takes far more room than its text.
pub const LONGEST_LIST: usize = 1 << 20;
/// How a message about [`LONGEST_LIST`] begins.
pub const TOO_LONG: &str = "too many entries";

pub fn check_length<E: Error>(length: usize) -> Result<(), E> {
    if length > LONGEST_LIST {
        return Err(E::custom(format!("{TOO_LONG}: an array or object holds at most {LONGEST_LIST}")));
    }
    Ok(())
}

/// A list of at most [`LONGEST_LIST`] entries.
pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    struct List<T>(std::marker::PhantomData<T>);
    impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
        type Value = Vec<T>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an array")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Vec<T>, A::Error> {
            entries(seq)
        }
    }
    deserializer.deserialize_seq(List(std::marker::PhantomData))
}

pub fn entries<'de, A: SeqAccess<'de>, T: Deserialize<'de>>(mut seq: A) -> Result<Vec<T>, A::Error> {
    let mut entries = Vec::new();
    while let Some(entry) = seq.next_element()? {
        entries.push(entry);
        check_length(entries.len())?;
    }
    Ok(entries)
}

/// A whole number however it is spelled: `15`, `15.0` or `1.5e1`.
#[derive(Debug, Clone, Copy)]
pub struct Whole(pub u64);

impl Whole {
    pub fn size(self) -> usize {
        self.0.try_into().unwrap_or(usize::MAX)
    }
}

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WholeVisitor)
    }
}

pub struct WholeVisitor;

impl Visitor<'_> for WholeVisitor {
    type Value = Whole;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a whole number, 0 or more")
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Whole, E> {
        Ok(Whole(number))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Whole, E> {
        if number >= 0.0 && number.fract() == 0.0 && number < u64::MAX as f64 {
            return Ok(Whole(number as u64));
        }
        Err(E::invalid_value(serde::de::Unexpected::Float(number), &self))
    }
}

/// An array as far as it has been read.
struct Array {
    cells: Cells,
    text_rows: Vec<String>,
    width: Option<usize>,
    rows: usize,
}

impl Array {
    fn push_number<E: Error>(&mut self, number: f64) -> Result<(), E> {
        match &mut self.cells {
            Cells::Numbers(cells) => cells.push(number),
            Cells::Small(cells) if number.abs() < 128.0 && number.fract() == 0.0 => cells.push(number as i8),
            Cells::Small(_) => {
                self.cells = Cells::Numbers(self.cells.to_numbers());
                return self.push_number(number);
            }
            Cells::Flags(_) => return Err(mixed()),
        }
        Ok(())
    }

    #[inline]
    fn push_integer<E: Error>(&mut self, number: i64) -> Result<(), E> {
        match &mut self.cells {
            Cells::Small(cells) if number.unsigned_abs() < 128 => {
                cells.push(number as i8);
                Ok(())
            }
            _ => self.push_number(number as f64),
        }
    }

    fn read<'de, A: SeqAccess<'de>>(&mut self, mut seq: A, in_row: bool) -> Result<usize, A::Error> {
        let mut count = 0;
        while seq.next_element_seed(Entry { array: self, in_row })?.is_some() {
            count += 1;
            check_length(count)?;
        }
        Ok(count)
    }
}

fn mixed<E: Error>() -> E {
    E::custom("this array mixes kinds of entry: use only numbers, only booleans, only rows of them or only strings")
}

struct Entry<'a> {
    array: &'a mut Array,
    in_row: bool,
}

impl<'de> DeserializeSeed<'de> for Entry<'_> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Entry<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a number, a boolean, null, a row of those or a row of text")
    }

    #[inline]
    fn visit_i64<E: Error>(self, number: i64) -> Result<(), E> {
        self.array.push_integer(number)
    }

    #[inline]
    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        match i64::try_from(number) {
            Ok(number) => self.array.push_integer(number),
            Err(_) => self.array.push_number(number as f64),
        }
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<(), E> {
        self.array.push_number(number)
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        match &mut self.array.cells {
            Cells::Small(cells) => cells.push(Cells::UNKNOWN),
            Cells::Numbers(cells) => cells.push(f64::NAN),
            Cells::Flags(cells) => cells.push(None),
        }
        Ok(())
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<(), E> {
        match &mut self.array.cells {
            Cells::Flags(cells) => cells.push(Some(flag)),
            Cells::Small(cells) if cells.iter().all(|&cell| cell == Cells::UNKNOWN) => {
                self.array.cells = Cells::Flags(cells.iter().map(|_| None).chain([Some(flag)]).collect());
            }
            _ => return Err(mixed()),
        }
        Ok(())
    }

    fn visit_str<E: Error>(self, row: &str) -> Result<(), E> {
        // Among cells, "?" is an unknown unit; which it is shows once the whole array is read.
        if self.in_row || !self.array.cells.is_empty() {
            return match row {
                "?" => self.visit_unit(),
                _ => Err(E::custom(format!(
                    "{} is a string among numbers or booleans: write it without quotes",
                    quoted(row)
                ))),
            };
        }
        self.array.text_rows.push(row.into());
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<(), A::Error> {
        if self.in_row {
            return Err(Error::custom("arrays nest two deep at most: give a flat array or an array of rows"));
        }
        let length = self.array.read(seq, true)?;
        check_length(self.array.cells.len())?;
        self.array.rows += 1;
        match *self.array.width.get_or_insert(length) {
            width if width == length => Ok(()),
            width => Err(Error::custom(format!("this row has {length} values, but the first has {width}"))),
        }
    }
}

/// What a key of an object holds: a slot's value, or the list after `"on"`.
enum Slot {
    Plain(serde_json::Value),
    Units(Vec<Whole>),
}

struct SlotVisitor {
    is_on: bool,
}

impl<'de> DeserializeSeed<'de> for SlotVisitor {
    type Value = Slot;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Slot, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! plain_slots {
    ($($visit:ident($type:ty)),*) => {$(
        fn $visit<E: Error>(self, value: $type) -> Result<Slot, E> {
            Ok(Slot::Plain(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for SlotVisitor {
    type Value = Slot;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string, number, boolean or null, because a record is flat")
    }

    plain_slots!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E: Error>(self) -> Result<Slot, E> {
        Ok(Slot::Plain(serde_json::Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Slot, A::Error> {
        if !self.is_on {
            return Err(Error::invalid_type(serde::de::Unexpected::Seq, &self));
        }
        entries(seq).map(Slot::Units)
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array, a string or an object")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Value, A::Error> {
        let mut array =
            Array { cells: Cells::Small(Vec::with_capacity(64)), text_rows: Vec::new(), width: None, rows: 0 };
        let count = array.read(seq, false)?;
        let Array { mut cells, text_rows, width, rows } = array;
        if count > 0 && text_rows.len() == count {
            return Ok(Value::Rows(text_rows));
        }
        if (rows != 0 && rows != count) || text_rows.iter().any(|row| row != "?") {
            return Err(mixed());
        }
        let unknown = text_rows.iter();
        match &mut cells {
            _ if text_rows.is_empty() => {}
            Cells::Small(cells) => drop(cells.splice(..0, unknown.map(|_| Cells::UNKNOWN))),
            Cells::Numbers(cells) => drop(cells.splice(..0, unknown.map(|_| f64::NAN))),
            Cells::Flags(cells) => drop(cells.splice(..0, unknown.map(|_| None))),
        }
        Ok(Value::Array { cells, width })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let (mut slots, mut on) = (Map::new(), None);
        while let Some(key) = map.next_key::<String>()? {
            let repeated = match map.next_value_seed(SlotVisitor { is_on: key == "on" })? {
                Slot::Plain(value) => slots.insert(key.clone(), value).is_some(),
                Slot::Units(units) => on.replace(units).is_some(),
            };
            if repeated {
                return Err(Error::custom(format!("the key {} appears twice", quoted(&key))));
            }
            check_length(slots.len())?;
        }
        match on {
            None => Ok(slots.into()),
            Some(units) if slots.is_empty() => Ok(Value::On(units.into_iter().map(Whole::size).collect())),
            Some(_) => Err(Error::custom("a list of active units stands alone: {\"on\": [3, 17]}")),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}
