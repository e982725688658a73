//! The tiled kernels at every register width, emulated where this CPU lacks it.

use std::sync::{Barrier, RwLock};
use std::time::Duration;

use pulp::{Arch, Scalar, Scalar128b, Scalar256b, Scalar512b, Simd, WithSimd};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::dots::Dots;
use super::kernels::Combine;
use super::product::Product;
use super::{Base, Cores, Matrix};

/// Vectors, terms and columns. They leave each kind of partial tile, and span several blocks.
const SIZES: [(usize, usize, usize); 5] = [(1, 1, 1), (13, 7, 49), (5, 300, 130), (23, 260, 530), (7, 31, 1100)];

fn random(rows: usize, columns: usize) -> Matrix {
    let (mut matrix, mut random) = (Matrix::zeros(rows, columns), ChaCha8Rng::seed_from_u64((rows * columns) as u64));
    matrix.iter_mut().flat_map(|row| &mut row[..columns]).for_each(|value| *value = random.random_range(-1.0..1.0));
    matrix
}

fn assert_is_product(found: &Matrix, left: &Matrix, right: &Matrix) {
    for (found, left) in found.iter().zip(left.iter()) {
        for column in 0..right.columns() {
            let terms = left.iter().zip(right.iter()).map(|(&left, right)| f64::from(left) * f64::from(right[column]));
            assert!((f64::from(found[column]) - terms.sum::<f64>()).abs() < 1e-4, "column {column}");
        }
        assert!(found[right.columns()..].iter().all(|&padding| padding == 0.0));
    }
}

struct Check;

impl WithSimd for Check {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for (vectors, terms, columns) in SIZES {
            let (left, right) = (random(vectors, terms), random(terms, columns));
            let (rows, stride) = (right.rows_from(0), right.row(0).len());
            let [mut narrow, mut wide, mut alone] = [(); 3].map(|()| Matrix::zeros(vectors, columns));
            Product { jobs: &mut narrow.multiplications(&left), right: rows, terms, stride }.tiled::<S, 2>(simd);
            Product { jobs: &mut wide.multiplications(&left), right: rows, terms, stride }.tiled::<S, 4>(simd);
            alone
                .multiplications(&left)
                .into_iter()
                .for_each(|(out, left)| Combine { out, rows, stride, terms: &left[..terms] }.with_simd(simd));
            assert_is_product(&narrow, &left, &right);
            assert!(narrow.view() == wide.view() && narrow.view() == alone.view(), "the bits depend on the tiles");

            let transposed = right.transposed();
            let (rows, count, width) = (transposed.rows_from(0), columns, left.row(0).len());
            Dots { jobs: &mut narrow.multiplications(&left), rows, count, width }.with_simd(simd);
            alone
                .multiplications(&left)
                .chunks_mut(1)
                .for_each(|jobs| Dots { jobs, rows, count, width }.with_simd(simd));
            assert_is_product(&narrow, &left, &right);
            assert!(narrow.view() == alone.view(), "the bits depend on the batch");
        }
    }
}

#[test]
fn every_register_width_gives_the_literal_product() {
    Arch::new().dispatch(Check);
    Simd::vectorize(Scalar, Check);
    Simd::vectorize(Scalar128b, Check);
    Simd::vectorize(Scalar256b, Check);
    Simd::vectorize(Scalar512b, Check);
}

#[test]
fn threads_change_no_bit() {
    let (left, right) = (random(50, 700), random(700, 333));
    let on = |threads: usize| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let (product, transposed) = (left.times(&right), right.transposed());
            let mut dots = Matrix::zeros(50, 333);
            transposed.dots_of_many(0..333, &mut dots.multiplications(&left));
            let mut outer = right.clone();
            outer.set_outer_products(Base::Itself, &left, &product, 0.5);
            assert_is_product(&dots, &left, &right);
            [product, dots, outer].map(|matrix| matrix.view().to_owned())
        })
    };
    assert!(on(1) == on(3));
}

#[test]
fn a_product_does_not_wait_for_cores_that_are_busy() {
    let (left, right) = (random(50, 700), random(700, 333));
    let _cores = Cores::for_work(usize::MAX);
    let (started, released) = (Barrier::new(rayon::current_num_threads() + 1), RwLock::new(()));
    let holding = released.write().unwrap();
    let (done, finished) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(|| rayon::broadcast(|_| drop((started.wait(), released.read()))));
        started.wait();
        scope.spawn(|| done.send(left.times(&right)));
        let product = finished.recv_timeout(Duration::from_secs(20));
        drop(holding);
        assert_is_product(&product.expect("it waited"), &left, &right);
    });
}

#[test]
fn rows_stay_whole_and_aligned_as_a_matrix_grows() {
    let (source, mut grown) = (random(300, 21), Matrix::zeros(0, 21));
    for row in source.iter() {
        grown.push(row);
        assert_eq!(grown.row(0).as_ptr().addr() % 64, 0);
    }
    assert!(grown.view() == source.view() && grown.clone().view() == source.view());
}
