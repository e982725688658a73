//! The paper's equations. Every trial of training runs these functions, and recall takes its f from here, so a change
//! here is a change to the model. The shortcuts in `fast/` know nothing of the rule: they only compute products.

use ndarray::{Array1, Array2, ArrayView1, CowArray, Ix1};

use super::features::Features;
use crate::linalg::{by_unit, flushed, squared_length};

/// Padded with zeros, which every equation leaves at zero.
type Vector<'a> = ArrayView1<'a, f32>;

#[derive(Debug, Clone, Copy)]
pub struct Parameters {
    pub delta: f32,
    pub eta: f32,
    /// t: passes through the network before each update.
    pub iterations: usize,
    /// Eq. 5 rather than eq. 4.
    pub symmetric: bool,
}

/// What the equations do with a weight matrix.
pub trait Weights {
    /// W x
    fn times(&self, x: Vector) -> Array1<f32>;
    /// W ← βW
    fn decay(&mut self, beta: f64);
    /// W ← W + η y xᵀ
    fn add_outer(&mut self, eta: f32, y: Vector, x: Vector);
}

impl Weights for Array2<f32> {
    fn times(&self, x: Vector) -> Array1<f32> {
        self.dot(&x)
    }

    fn decay(&mut self, beta: f64) {
        self.mapv_inplace(|weight| flushed(beta as f32 * weight));
    }

    fn add_outer(&mut self, eta: f32, y: Vector, x: Vector) {
        self.rows_mut().into_iter().zip(y).for_each(|(mut row, y)| row.scaled_add(eta * y, &x));
    }
}

/// Eq. 1: f(a) = (δ + 1)a − δa³, in a form that is exact at ±1.
///
/// The clamp comes first: the cubic alone would turn 3 into −1.
#[inline(always)]
pub fn transmit(activation: f32, delta: f32) -> f32 {
    let a = activation.clamp(-1.0, 1.0);
    a + delta * a * (1.0 - a * a)
}

/// Eq. 3: with layers of m and n units, learning converges for any η below this.
///
/// What counts is an input's squared length. For ±1 that is its number of units, and for hidden features it is 1.
pub fn eta_bound(delta: f64, m: usize, n: usize) -> f64 {
    1.0 / (2.0 * (1.0 - 2.0 * delta) * m.max(n) as f64)
}

/// Eq. 4: W ← βW + η (y(0) − y(t)) (x(0) + x(t))ᵀ. With β = 1 it is eq. 2, and with x and y swapped it is V's.
///
/// Returns the squared error, |y(0) − y(t)|².
#[inline(always)]
pub fn learn(w: &mut impl Weights, beta: f64, eta: f32, [x0, xt]: [Vector; 2], [y0, yt]: [Vector; 2]) -> f32 {
    let (error, input) = (by_unit(y0, yt, |y0, yt| y0 - yt), by_unit(x0, xt, |x0, xt| x0 + xt));
    w.decay(beta);
    w.add_outer(eta, error.view(), input.view());
    squared_length(error.view())
}

/// Eq. 5: W ← βW + η (x(0) x(0)ᵀ − x(t) x(t)ᵀ).
///
/// Near convergence those two terms would cancel and leave only rounding, so they are regrouped as ½ (d sᵀ + s dᵀ).
pub fn learn_symmetric(w: &mut impl Weights, beta: f64, eta: f32, [x0, xt]: [Vector; 2]) -> f32 {
    let (d, s) = (&x0 - &xt, &x0 + &xt);
    w.decay(beta);
    w.add_outer(eta / 2.0, d.view(), s.view());
    w.add_outer(eta / 2.0, s.view(), d.view());
    squared_length(d.view())
}

/// One side of the pair that a trial presents.
pub struct Presented<'a> {
    /// x(0) or y(0).
    pub state: Vector<'a>,
    /// What the weights are given for that state, which the caller has at hand. See [`input`].
    pub input: Vector<'a>,
    /// The weights times that input, which the caller may know without a product.
    pub activation: Array1<f32>,
    pub features: Option<&'a Features>,
}

/// What the weights are given for a state x: in the paper x itself, and with hidden features φ(x).
#[inline(always)]
fn input<'a>(state: &'a Array1<f32>, features: Option<&Features>) -> CowArray<'a, f32, Ix1> {
    let Some(features) = features else { return state.view().into() };
    Array1::from(features.of(state.as_slice().into_iter()).row(0).to_vec()).into()
}

impl Parameters {
    #[inline(always)]
    fn f(&self, activation: Array1<f32>) -> Array1<f32> {
        activation.mapv_into(|a| transmit(a, self.delta))
    }

    /// One trial: t passes of eq. 1 from both sides at once, and then eq. 4. Returns the squared error.
    #[inline(always)]
    pub fn trial<W: Weights>(&self, [w, v]: [&mut W; 2], x: Presented, y: Presented, beta: f64) -> f32 {
        let (mut yt, mut xt) = (self.f(x.activation), self.f(y.activation));
        for _ in 1..self.iterations {
            let (from_x, from_y) = (w.times(input(&xt, x.features).view()), v.times(input(&yt, y.features).view()));
            (yt, xt) = (self.f(from_x), self.f(from_y));
        }
        learn(w, beta, self.eta, [x.input.view(), input(&xt, x.features).view()], [y.state.view(), yt.view()])
            + learn(v, beta, self.eta, [y.input.view(), input(&yt, y.features).view()], [x.state.view(), xt.view()])
    }

    /// The same with y = x, where V would equal W.
    pub fn auto_trial(&self, w: &mut impl Weights, x: Presented, beta: f64) -> f32 {
        let mut xt = self.f(x.activation);
        for _ in 1..self.iterations {
            xt = self.f(w.times(input(&xt, x.features).view()));
        }
        let states = [x.state.view(), xt.view()];
        if self.symmetric {
            learn_symmetric(w, beta, self.eta, states)
        } else {
            learn(w, beta, self.eta, [x.input.view(), input(&xt, x.features).view()], states)
        }
    }

    /// The delta rule, which the update becomes as x(t) nears x(0), at the rate that removes most of the error.
    ///
    /// It rescues a pair on which eq. 4 has stalled, as that does once a unit saturates wrongly and so zeroes its
    /// term of x(0) + x(t).
    pub fn delta_rule(&self, w: &mut impl Weights, x: Presented, y0: Vector) {
        let (x0, y1) = (x.input, self.f(x.activation));
        let eta = 0.4 / x0.dot(&x0).max(1e-4);
        if self.symmetric {
            let error = &y0 - y1;
            w.add_outer(eta, error.view(), x0);
            w.add_outer(eta, x0, error.view());
        } else {
            learn(w, 1.0, eta, [x0, x0], [y0.view(), y1.view()]);
        }
    }
}
