//! The equations as they are printed, in f64 and with no short cuts: the oracle for the fast code.

use twox_hash::XxHash3_64;

use super::Pattern;

pub type Matrix = Vec<Pattern>;

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn times(matrix: &Matrix, vector: &[f64]) -> Pattern {
    matrix.iter().map(|row| dot(row, vector)).collect()
}

pub fn build(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Matrix {
    (0..rows).map(|i| (0..columns).map(|j| entry(i, j)).collect()).collect()
}

pub fn transposed(matrix: &Matrix) -> Matrix {
    build(matrix[0].len(), matrix.len(), |i, j| matrix[j][i])
}

pub struct Bhm {
    pub w: Matrix,
    pub v: Matrix,
    pub delta: f64,
    pub eta: f64,
    pub t: usize,
    pub symmetric: bool,
    /// R, with a column for each unit of the larger layer, if there are hidden features.
    pub r: Option<Matrix>,
}

impl Bhm {
    pub fn new(x: usize, y: usize, delta: f64, t: usize, symmetric: bool) -> Self {
        let eta = 0.5 / (2.0 * (1.0 - 2.0 * delta) * x.max(y) as f64);
        Self { w: build(y, x, |_, _| 0.0), v: build(x, y, |_, _| 0.0), delta, eta, t, symmetric, r: None }
    }

    pub fn with_features(self, count: usize) -> Self {
        let (x, y, half) = (self.v.len(), self.w.len(), count.div_ceil(2));
        let entry = |row: usize, unit: usize| {
            let key = [((row % half) as u32).to_le_bytes(), (unit as u32).to_le_bytes()].concat();
            (2.0 * (XxHash3_64::oneshot(&key) % 256) as f64 - 255.0) * if row < half { 1.0 } else { -1.0 }
        };
        let (w, v) = (build(y, count, |_, _| 0.0), build(x, count, |_, _| 0.0));
        Self { w, v, eta: self.eta * x.max(y) as f64, r: Some(build(count, x.max(y), entry)), ..self }
    }

    /// The state itself, or φ of it.
    pub fn input(&self, state: &[f64]) -> Pattern {
        let Some(r) = &self.r else { return state.to_vec() };
        let rx = times(r, state);
        let rms = (dot(&rx, &rx) / rx.len() as f64).sqrt();
        let features: Pattern = rx.iter().map(|a| (a / rms - 1.0).max(0.0)).collect();
        let length = dot(&features, &features).sqrt();
        features.iter().map(|feature| if length > 0.0 { feature / length } else { 0.0 }).collect()
    }

    /// Eq. 1.
    pub fn f(&self, activations: Pattern) -> Pattern {
        let f = |a: f64| if a.abs() > 1.0 { a.signum() } else { (self.delta + 1.0) * a - self.delta * a.powi(3) };
        activations.into_iter().map(f).collect()
    }

    /// Eq. 4 or 5. Returns the mean squared error.
    pub fn trial(&mut self, x0: &[f64], y0: &[f64], beta: f64) -> f64 {
        let (mut x, mut y) = (x0.to_vec(), y0.to_vec());
        for _ in 0..self.t {
            (y, x) = (self.f(times(&self.w, &self.input(&x))), self.f(times(&self.v, &self.input(&y))));
        }
        let [from_x0, from_x, from_y0, from_y] = [x0, &x, y0, &y].map(|state| self.input(state));
        let change = |out0: &[f64], out: &[f64], in0: &[f64], input: &[f64], i: usize, j: usize| {
            if self.symmetric {
                in0[i] * in0[j] - input[i] * input[j]
            } else {
                (out0[i] - out[i]) * (in0[j] + input[j])
            }
        };
        let w = build(y.len(), from_x.len(), |i, j| {
            beta * self.w[i][j] + self.eta * change(y0, &y, &from_x0, &from_x, i, j)
        });
        let v = build(x.len(), from_y.len(), |i, j| {
            beta * self.v[i][j] + self.eta * change(x0, &x, &from_y0, &from_y, i, j)
        });
        (self.w, self.v) = (w, v);
        let errors = x0.iter().zip(&x).chain(y0.iter().zip(&y)).map(|(a, b)| (a - b).powi(2));
        errors.sum::<f64>() / (x.len() + y.len()) as f64
    }
}

/// Σ retention · y xᵀ, where each pair is one trial of `beta` older than the next.
pub fn outer_products(xs: &[Pattern], ys: &[Pattern], beta: f64) -> Matrix {
    let retention = |pair: usize| beta.powi((xs.len() - 1 - pair) as i32);
    build(ys[0].len(), xs[0].len(), |i, j| (0..xs.len()).map(|pair| retention(pair) * ys[pair][i] * xs[pair][j]).sum())
}

pub fn without_diagonal(matrix: &Matrix) -> Matrix {
    build(matrix.len(), matrix.len(), |i, j| if i == j { 0.0 } else { matrix[i][j] })
}

pub fn storkey(patterns: &[Pattern]) -> Matrix {
    let n = patterns[0].len();
    patterns.iter().fold(build(n, n, |_, _| 0.0), |w, p| {
        let h = |i: usize, j: usize| (0..n).filter(|&k| k != i && k != j).map(|k| w[i][k] * p[k]).sum::<f64>();
        without_diagonal(&build(n, n, |i, j| w[i][j] + (p[i] * p[j] - p[i] * h(j, i) - h(i, j) * p[j]) / n as f64))
    })
}

/// Xᵀ (X Xᵀ)⁻¹ X for independent patterns, by Gauss–Jordan elimination.
pub fn projection(patterns: &[Pattern]) -> Matrix {
    let count = patterns.len();
    let mut rows: Matrix = patterns.iter().map(|p| [times(&patterns.to_vec(), p), p.clone()].concat()).collect();
    for pivot in 0..count {
        let scaled: Pattern = rows[pivot].iter().map(|entry| entry / rows[pivot][pivot]).collect();
        rows = build(
            count,
            scaled.len(),
            |i, j| if i == pivot { scaled[j] } else { rows[i][j] - rows[i][pivot] * scaled[j] },
        );
    }
    let solved: Matrix = rows.iter().map(|row| row[count..].to_vec()).collect();
    without_diagonal(&outer_products(patterns, &solved, 1.0))
}

/// softmax(−½ · sharpness · distance² + ln retention).
pub fn attention(keys: &[Pattern], cue: &[f64], sharpness: f64, beta: f64) -> Pattern {
    let logit = |(at, key): (usize, &Pattern)| {
        let distance: f64 = key.iter().zip(cue).filter(|(_, cue)| !cue.is_nan()).map(|(a, b)| (a - b).powi(2)).sum();
        -sharpness * distance / 2.0 + (keys.len() - 1 - at) as f64 * beta.ln()
    };
    let weights: Pattern = keys.iter().enumerate().map(logit).map(f64::exp).collect();
    weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect()
}
