//! Each study's main findings, on fewer repeats, and the command that writes them out.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Output;

use recency::experiments::{Lab, Study, Table};

use crate::support::recency;

fn tables<const N: usize>(study: &str, repeats: usize) -> [Table; N] {
    let lab = Lab { seed: 0, repeats: repeats.try_into().unwrap(), progress: &() };
    Study::named(study).unwrap().run(&lab).unwrap().tables.try_into().unwrap()
}

/// The values of a column in the rows that pass a filter such as `task=auto,group=2`.
#[track_caller]
fn values(table: &Table, column: &str, filter: &str) -> Vec<f64> {
    let tests = filter.split(',').map(|test| test.split_once('=').unwrap());
    let values = tests.fold(table.clone(), |table, (column, value)| table.with(column, value)).numbers(column);
    assert!(!values.is_empty(), "no row has {filter}");
    values
}

#[track_caller]
fn mean(table: &Table, column: &str, filter: &str) -> f64 {
    let values = values(table, column, filter);
    values.iter().sum::<f64>() / values.len() as f64
}

#[test]
fn the_newest_group_comes_back_and_erases_the_earlier_ones() {
    let [table] = tables("traces", 1);
    let wrong = |filter| mean(&table, "wrong_pixels", filter);
    assert_eq!(wrong("network=bhm,recall=default,groups_since=0"), 0.0);
    assert!(wrong("network=bhm,recall=default,groups_since=1") > 5.0);
    assert!(wrong("network=bhm,recall=literal,groups_since=0,group=5") > 1.0);
    assert!(wrong("recall=one pass,groups_since=1") < wrong("recall=one pass,groups_since=3"));
    for network in ["hebb", "kosko"] {
        assert_eq!(mean(&table, "wrong_pixels", &format!("network={network},group=2")), 0.0);
        assert!(mean(&table, "wrong_pixels", &format!("network={network},group=5")) > 0.0);
    }
}

#[test]
fn the_default_recall_keeps_groups_that_the_literal_one_loses_and_a_scan_beats_both() {
    let [table] = tables("noise", 10);
    for task in ["auto", "hetero"] {
        let exact = |filter: &str| mean(&table, "exact", &format!("task={task},{filter}"));
        let five = "group=5,beta=0.99,epochs=15";
        assert!(exact(&format!("{five},recall=default,flips=0")) >= 0.9);
        assert!(exact(&format!("{five},recall=literal,flips=0")) <= 0.7);
        assert!(exact(&format!("{five},recall=default")) < exact("network=scan,group=5"));
        assert!(exact(&format!("{five},recall=default")) > exact("epochs=500,recall=default"));
        assert!(exact("beta=0.99,epochs=15,recall=literal") > exact("beta=0.99,epochs=5,recall=literal"));
        assert!(exact("beta=0.995,group=5,recall=literal") > exact("beta=0.99,group=5,recall=literal"));
        assert!(exact("epochs=500,recall=literal,flips=0") > 0.99);
        assert_eq!(exact("network=bhm,epochs=default,flips=0"), 1.0);
        assert!(exact("network=bhm-features,flips=8") > exact("network=bhm,group=26,epochs=default,flips=8"));
    }
    assert_eq!(mean(&table, "exact", "network=kosko,group=2,flips=0"), 1.0);
    assert!(mean(&table, "exact", "network=kosko,group=5,flips=0") < 0.25);
}

#[test]
fn span_follows_the_half_life_until_the_layer_is_full() {
    let [table] = tables("beta", 1);
    let span = |filter: &str| mean(&table, "span_clean", filter);
    for beta in [0.9, 0.95, 0.98] {
        let filter = format!("training=default,units=128,beta={beta}");
        let half_life = mean(&table, "half_life", &filter);
        assert!((half_life..2.0 * half_life).contains(&span(&filter)), "{filter}");
    }
    assert!(span("training=default,units=128,beta=0.995") > 2.0 * span("training=default,units=32,beta=0.995"));
    let one_trial = |beta: f64| span(&format!("training=one trial,units=128,beta={beta}"));
    assert!(one_trial(0.95) > one_trial(0.5) && one_trial(0.95) > one_trial(0.995));
}

#[test]
fn a_fixed_order_favours_the_last_letter_and_matters_little_in_the_end() {
    let [table] = tables("order", 20);
    let exact = |filter: &str| mean(&table, "exact", filter);
    let advantage_of_last = |order| {
        exact(&format!("order={order},epochs=2,position=5")) - exact(&format!("order={order},epochs=2,position=1"))
    };
    assert!(advantage_of_last("given") > 0.2);
    assert!(advantage_of_last("shuffled").abs() < 0.15);
    assert!(exact("order=given,epochs=15,position=all") > 0.95);
    assert!(exact("order=shuffled,epochs=15,position=all") > 0.95);
    let curve = table.with("task", "auto").with("order", "given").with("epochs", 2).points("position", "exact");
    assert_eq!(curve.len(), 5, "the row for all positions is no point of the curve");
}

#[test]
fn pairs_that_no_longer_come_back_are_relearned_sooner() {
    let [table] = tables("priming", 10);
    let after = |delay: usize, column| mean(&table, column, &format!("pairs=5,filler=other letters,delay={delay}"));
    assert!(after(64, "still_recalled") < 0.1);
    assert!(after(64, "trials_saved") > 5.0);
    assert!(after(16, "trials_saved") > after(64, "trials_saved"));
    assert!(after(512, "trials_saved").abs() < 2.0);
}

#[test]
fn capacity_rises_from_hebb_through_sparse_patterns_and_the_bhm_to_a_scan() {
    let [hebb, sparse, willshaw, models, features] = tables("capacity", 20);
    assert!(mean(&hebb, "overlap", "units=1000,load=0.12") > 0.97);
    assert!(mean(&hebb, "overlap", "units=1000,load=0.2") < 0.6);
    assert!(mean(&sparse, "overlap", "active=250,load=0.3") < 0.6);
    assert!(mean(&sparse, "overlap", "active=10,load=1") > 0.95);
    assert!(mean(&willshaw, "exact", "pairs=4000") > 0.94);
    assert!(mean(&willshaw, "exact", "pairs=8000") < 0.3);
    let exact = |network, load: f64| mean(&models, "exact", &format!("units=256,network={network},load={load}"));
    assert!(exact("hebb", 0.25) < 0.1 && exact("kosko", 0.25) < 0.1 && exact("storkey", 0.25) > 0.9);
    assert!(exact("bhm", 0.4) > 0.9 && exact("bhm", 0.8) < 0.5);
    assert_eq!([exact("modern", 0.8), exact("scan", 0.8)], [1.0, 1.0]);
    assert!(exact("bhm-features", 0.6) > exact("bhm", 0.6));
    assert!(mean(&features, "exact", "features=0,pairs=49") < 0.2);
    assert!(mean(&features, "exact", "features=2048,pairs=100") >= 0.95);
    assert_eq!(features.with("features", 0).numbers("pairs").last(), Some(&49.0));
}

#[test]
fn four_letters_bring_their_inverses_and_mixtures_with_them() {
    let [states, repairs, dynamics] = tables("spurious", 20);
    assert_eq!(values(&states, "starts", "kind=stored").len(), 4);
    assert_eq!(values(&states, "starts", "kind=inverse").len(), 4);
    assert!(values(&states, "share", "kind=mixture").iter().sum::<f64>() > 0.2);
    assert_eq!(states.with("made_of", "HLX").texts("state"), ["#...#/#..../#.#../#..../#...#"]);
    assert_eq!(mean(&states, "energy", "made_of=H"), mean(&states, "energy", "made_of=h"));
    assert!(mean(&repairs, "within_two_sweeps", "flips=1") > 0.95);
    assert!(mean(&dynamics, "by_ten_pixels_or_more", "dynamics=async") > 0.02);
    assert_eq!(mean(&dynamics, "stable", "dynamics=async"), 1.0);
    assert!(mean(&dynamics, "stable", "dynamics=sync") < 1.0);
}

#[test]
fn recall_survives_lost_units_and_an_imprinted_ensemble_is_completed() {
    let [lesions, completions] = tables("lesion", 20);
    assert!(values(&lesions, "exact", "lost=0.3").iter().all(|&exact| exact > 0.85));
    assert!(mean(&lesions, "exact", "network=hebb,lost=0.9") < 0.3);
    assert!(values(&completions, "overlap_after", "stimulated=8").iter().all(|&overlap| overlap > 0.95));
    assert!(completions.numbers("overlap_before").iter().all(|overlap| overlap.abs() < 0.1));
}

fn experiment(arguments: &str, out: &Path, threads: &str) -> Output {
    let mut command = recency();
    command.arg("experiment").args(arguments.split(' ')).arg("--out").arg(out).env("RAYON_NUM_THREADS", threads);
    command.output().unwrap()
}

/// The files that the command says it wrote, into a folder that did not exist.
fn written(arguments: &str, threads: &str) -> BTreeMap<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let output = experiment(arguments, &folder.path().join("new/results"), threads);
    assert!(output.status.success(), "{output:?}");
    let read = |path: &Path| (path.file_name().unwrap().to_str().unwrap().into(), fs::read_to_string(path).unwrap());
    String::from_utf8(output.stdout).unwrap().lines().map(Path::new).map(read).collect()
}

#[test]
fn the_command_writes_the_same_files_whatever_the_threads() {
    let files = written("all --repeats 1", "3");
    assert!(files == written("all --repeats 1", "1"));
    for Study { name, .. } in Study::ALL {
        assert!(files[&format!("{name}.svg")].starts_with("<svg"));
        assert!(files.keys().any(|file| file.starts_with(name) && file.ends_with(".csv")));
    }
    for (name, text) in &files {
        assert!(!text.contains("NaN"), "{name}");
        if name.ends_with(".csv") {
            let widths: Vec<usize> = text.lines().map(|line| line.split(',').count()).collect();
            assert!(widths.len() > 1 && widths.iter().all(|&width| width == widths[0]), "{name}");
        }
    }
    let alone = written("spurious --repeats 1", "2");
    assert!(alone.len() == 4 && alone.iter().all(|(name, text)| files[name] == *text));
    assert_ne!(written("spurious --repeats 1 --seed 1", "2")["spurious.csv"], files["spurious.csv"]);
}

#[test]
fn the_command_names_what_is_wrong() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (arguments, message) in
        [("nois", "'noise'"), ("noise --repeats 0", "--repeats"), ("noise", "cannot create the folder")]
    {
        let output = experiment(arguments, file.path(), "1");
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
    }
}
