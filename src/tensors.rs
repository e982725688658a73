//! Writing and reading safetensors files whose metadata is one JSON object. Each part of a memory adds its own
//! tensors and fields.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, SafeTensors, TensorInfo};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use crate::error::{Error, ErrorKind, Result};
use crate::linalg::Matrix;

#[cfg(target_endian = "big")]
compile_error!("tensors are written as they lie in memory, and safetensors is little-endian");

/// The one key of a file's metadata.
const FIELDS: &str = "recency";

type Parts<'a> = Vec<Cow<'a, [u8]>>;

/// A safetensors file, in pieces that borrow the weights.
pub struct Encoded<'a>(Parts<'a>);

impl Encoded<'_> {
    pub fn parts(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(|part| &**part)
    }

    pub fn len(&self) -> usize {
        self.parts().map(<[u8]>::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn to_vec(&self) -> Vec<u8> {
        self.0.concat()
    }
}

#[cfg(feature = "server")]
type Span = std::ops::Range<usize>;

#[cfg(feature = "server")]
impl<'a> Encoded<'a> {
    pub(crate) fn of(bytes: &'a [u8]) -> Self {
        Self(vec![bytes.into()])
    }

    /// These bytes of the file, if they lie within one piece.
    pub(crate) fn slice(&self, span: Span) -> Option<&[u8]> {
        let mut end = 0;
        self.parts().find_map(|part| {
            let start = span.start.checked_sub(end)?;
            end += part.len();
            part.get(start..start + span.len())
        })
    }

    /// The file's fields, and the bytes that each tensor takes up.
    pub(crate) fn contents(&self) -> Option<(Json, HashMap<String, Span>)> {
        let data = 8 + u64::from_le_bytes(self.slice(0..8)?.try_into().ok()?) as usize;
        let header: Metadata = serde_json::from_slice(self.slice(8..data)?).ok()?;
        let span = |(name, info): (String, &TensorInfo)| (name, data + info.data_offsets.0..data + info.data_offsets.1);
        let fields = serde_json::from_str(header.metadata().as_ref()?.get(FIELDS)?).ok()?;
        Some((fields, header.tensors().into_iter().map(span).collect()))
    }
}

#[derive(Default)]
pub struct Writer<'a> {
    fields: Map<String, Json>,
    tensors: Vec<(&'static str, Dtype, Vec<usize>, Parts<'a>)>,
}

impl<'a> Writer<'a> {
    pub fn field(&mut self, name: &str, value: impl Serialize) {
        self.fields.insert(name.into(), serde_json::to_value(value).expect("fields serialise"));
    }

    pub fn rows(&mut self, name: &'static str, dtype: Dtype, columns: usize, rows: Parts<'a>) {
        self.tensors.push((name, dtype, vec![rows.len(), columns], rows));
    }

    pub fn matrix(&mut self, name: &'static str, matrix: &'a Matrix) {
        let rows = matrix.iter().map(|row| Cow::Borrowed(bytemuck::cast_slice(&row[..matrix.columns()])));
        self.rows(name, Dtype::F32, matrix.columns(), rows.collect());
    }

    /// A matrix of zeros, which takes no room until it is written out.
    pub fn zeros(&mut self, name: &'static str, rows: usize, columns: usize) {
        static ZEROS: [u8; 16 << 10] = [0; 16 << 10];
        let len = 4 * rows * columns;
        let parts = (0..len).step_by(ZEROS.len()).map(|start| Cow::Borrowed(&ZEROS[..ZEROS.len().min(len - start)]));
        self.tensors.push((name, Dtype::F32, vec![rows, columns], parts.collect()));
    }

    /// JSON Lines, as a vector of bytes.
    pub fn lines(&mut self, name: &'static str, lines: impl Iterator<Item = impl Serialize>) {
        let mut text = Vec::new();
        for line in lines {
            serde_json::to_writer(&mut text, &line).expect("writing to memory");
            text.push(b'\n');
        }
        self.tensors.push((name, Dtype::U8, vec![text.len()], vec![text.into()]));
    }

    pub fn finish(mut self) -> Encoded<'a> {
        // Widest first, so that every tensor is aligned.
        self.tensors.sort_by_key(|(_, dtype, ..)| std::cmp::Reverse(dtype.bitsize()));
        let (mut parts, mut infos, mut end) = (vec![Cow::default()], Vec::new(), 0);
        for (name, dtype, shape, bytes) in self.tensors {
            let start = end;
            end += shape.iter().product::<usize>() * dtype.bitsize() / 8;
            infos.push((name.into(), TensorInfo { dtype, shape, data_offsets: (start, end) }));
            parts.extend(bytes);
        }
        let fields = HashMap::from([(FIELDS.into(), Json::Object(self.fields).to_string())]);
        let metadata = Metadata::new(Some(fields), infos).expect("the offsets follow from the shapes");
        let mut header = vec![0; 8];
        serde_json::to_writer(&mut header, &metadata).expect("writing to memory");
        header.resize(header.len().next_multiple_of(8), b' ');
        let length = header.len() as u64 - 8;
        header[..8].copy_from_slice(&length.to_le_bytes());
        parts[0] = header.into();
        Encoded(parts)
    }
}

pub fn damaged(detail: impl Display) -> Error {
    let detail: String = detail.to_string().chars().take(400).collect();
    Error::new(ErrorKind::InvalidSnapshot, format!("this is not a valid snapshot: {detail}"))
}

/// A file is trusted no more than a request: every size and value is checked.
pub struct Reader<'a> {
    fields: HashMap<String, Box<serde_json::value::RawValue>>,
    tensors: Metadata,
    data: &'a [u8],
    largest_weight: f32,
}

impl<'a> Reader<'a> {
    pub fn open(bytes: &'a [u8], largest_weight: f32) -> Result<Self> {
        /// Room for settings with a bias for each unit of the largest layer.
        const LONGEST_HEADER: u64 = 32 << 20;
        if bytes.first_chunk().is_some_and(|length| u64::from_le_bytes(*length) > LONGEST_HEADER) {
            return Err(damaged("it is no safetensors file, or its header is too long"));
        }
        let (header, tensors) =
            SafeTensors::read_metadata(bytes).map_err(|error| damaged(format!("as a safetensors file, {error}")))?;
        let fields = tensors.metadata().as_ref().and_then(|metadata| metadata.get(FIELDS));
        let fields = fields.ok_or_else(|| damaged(format!("its metadata has no `{FIELDS}` entry")))?;
        Ok(Self {
            fields: serde_json::from_str(fields).map_err(damaged)?,
            tensors,
            data: &bytes[8 + header..],
            largest_weight,
        })
    }

    /// A field that is absent reads as `null`.
    pub fn field<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let json = self.fields.get(name).map_or("null", |json| json.get());
        serde_json::from_str(json).map_err(|error| damaged(format!("its `{name}`: {error}")))
    }

    /// The length of a tensor's first dimension, if it is there.
    pub fn row_count(&self, name: &str) -> Option<usize> {
        self.tensors.info(name)?.shape.first().copied()
    }

    pub fn dtype(&self, name: &str) -> Option<Dtype> {
        Some(self.tensors.info(name)?.dtype)
    }

    /// `columns` is `None` for a vector.
    fn tensor(&self, name: &str, dtype: Dtype, columns: Option<usize>) -> Result<&'a [u8]> {
        let info = self.tensors.info(name).ok_or_else(|| damaged(format!("it has no tensor `{name}`")))?;
        if info.dtype != dtype || info.shape.get(1..) != Some(columns.as_slice()) {
            return Err(damaged(format!("the tensor `{name}` has the wrong type or shape")));
        }
        Ok(&self.data[info.data_offsets.0..info.data_offsets.1])
    }

    pub fn row(&self, name: &str, dtype: Dtype, columns: usize, row: usize) -> Result<&'a [u8]> {
        let bytes = self.tensor(name, dtype, Some(columns))?.chunks_exact(columns * dtype.bitsize() / 8).nth(row);
        bytes.ok_or_else(|| damaged(format!("the tensor `{name}` has no row for item {row}")))
    }

    pub fn lines(&self, name: &str) -> Result<impl Iterator<Item = &'a [u8]> + Clone + use<'a>> {
        Ok(self.tensor(name, Dtype::U8, None)?.split_inclusive(|&byte| byte == b'\n'))
    }

    /// Without `rows` it may have any number.
    pub fn matrix(&self, name: &str, rows: Option<usize>, columns: usize) -> Result<Matrix> {
        let found = self.tensor(name, Dtype::F32, Some(columns))?.chunks_exact(4 * columns);
        if rows.is_some_and(|rows| rows != found.len()) {
            return Err(damaged(format!("the tensor `{name}` has the wrong number of rows")));
        }
        let mut matrix = Matrix::zeros(found.len(), columns);
        for (row, bytes) in matrix.iter_mut().zip(found) {
            bytemuck::cast_slice_mut(&mut row[..columns]).copy_from_slice(bytes);
            if !row.iter().fold(true, |all, weight| all & (weight.abs() <= self.largest_weight)) {
                return Err(damaged(format!("the tensor `{name}` holds a value that is not finite, or too large")));
            }
        }
        Ok(matrix)
    }
}
