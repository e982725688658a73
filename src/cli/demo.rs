//! `recency demo`: the library at work, with no server and no files.

use std::collections::HashMap;

use console::style;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use super::Outcome;
use super::output::{Table, meter, print, side_by_side};
use super::picture::Picture;
use crate::memory::{Kind, LayerSettings, Limits, Memory, Pair, RecallRequest, Settings, TrainRequest, Value};

const LETTERS: &str = include_str!("../../data/letters.json");
const NOISE: f64 = 0.1;
const HALF_LIFE: f64 = 4.0;

#[derive(clap::Args)]
pub struct Args {
    /// Seeds the noise
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

struct Demo {
    letters: HashMap<char, Value>,
    layer: LayerSettings,
    random: ChaCha8Rng,
}

pub fn run(args: Args) -> Outcome {
    let layer = LayerSettings { size: Some(49), ..LayerSettings::grid(Kind::Bipolar, 7, 7) };
    let mut demo =
        Demo { letters: serde_json::from_str(LETTERS)?, layer, random: SeedableRng::seed_from_u64(args.seed) };
    demo.recall_from_noise()?;
    demo.let_old_pairs_fade()?;
    Ok(print("\nNext: run `recency serve`, and open http://127.0.0.1:7411 to draw your own.")?)
}

impl Demo {
    fn recall_from_noise(&mut self) -> Outcome {
        print(style("1. Recall from a damaged cue").bold())?;
        print("A memory learns the pairs A → a to J → j, then sees capitals with a tenth of")?;
        print("their pixels flipped, or with their last rows unknown.")?;
        let mut memory = self.memory(None)?;
        memory.train(&TrainRequest::of(('A'..='J').map(|capital| self.pair(capital))))?;
        let mut partial = self.picture(&self.letters[&'H']);
        partial.levels[28..].fill(f64::NAN);
        for (title, cue) in [("noisy A", self.noisy('A')), ("noisy E", self.noisy('E')), ("part of H", partial)] {
            let reply = memory.recall(&RecallRequest::from_x(cue.to_value(&self.layer)))?;
            let verdict = match reply.matched {
                Some(found) => format!("recognised as {}, similarity {:.2}", found.id, found.similarity),
                None => "not recognised".into(),
            };
            let [x, y] = [reply.x, reply.y].map(|state| self.picture(&state.unwrap_or_default()));
            print(format!("\n{}\n{verdict}", side_by_side(&[(title, cue), ("mended", x), ("recalled", y)])))?;
        }
        Ok(())
    }

    fn let_old_pairs_fade(&mut self) -> Outcome {
        print(format!("\n{}", style("2. Old pairs fade").bold()))?;
        print(format!("A memory with a half-life of {HALF_LIFE} trials learns A → a to T → t, one at a time."))?;
        print("Then each capital is shown again, newest first.\n")?;
        let mut memory = self.memory(Some(HALF_LIFE))?;
        for capital in 'A'..='T' {
            memory.train(&TrainRequest::of([self.pair(capital)]))?;
        }
        let mut rows = Vec::new();
        for (age, capital) in ('A'..='T').rev().enumerate() {
            let Pair { x, y, .. } = self.pair(capital);
            let reply = memory.recall(&RecallRequest::from_x(x))?;
            let id = capital.to_string();
            let recognised = reply.matched.is_some_and(|found| found.id == id);
            let outcome = match (recognised, reply.y == y) {
                (true, true) => "recalled",
                (true, false) => "recognised, but its small letter is not drawn right",
                (false, _) => "forgotten",
            };
            let retention = memory.item(&id).map_or("dropped".into(), |item| meter(item.retention));
            rows.push([id, age.to_string(), retention, outcome.into()]);
        }
        Ok(print(Table::new(["pair", "age", "retention", "outcome"], rows))?)
    }

    fn memory(&self, half_life: Option<f64>) -> Result<Memory, crate::Error> {
        let settings =
            Settings { x: self.layer.clone(), y: Some(self.layer.clone()), half_life, ..Settings::default() };
        Memory::new(&settings, Limits::default())
    }

    fn pair(&self, capital: char) -> Pair {
        Pair::new(self.letters[&capital].clone(), self.letters[&capital.to_ascii_lowercase()].clone()).with_id(capital)
    }

    fn picture(&self, value: &Value) -> Picture {
        Picture::of(value, &self.layer).expect("letters and states fit the layer")
    }

    fn noisy(&mut self, capital: char) -> Picture {
        let mut picture = self.picture(&self.letters[&capital]);
        picture.flip(NOISE, &mut self.random);
        picture
    }
}
