//! The half-life promise, under random training, replacing, decay and forgetting: a young item is recalled unless
//! a reply said otherwise, and an old one fades and goes.

use serde_json::{Value, json};

use super::{Pattern, Random, Subject, largest_gap, list, lost_in, numbers, share};
use crate::support::{Api, Server};

const HALF_LIFE: usize = 8;
const WRITES: usize = 70;
const KINDS: [&str; 6] = ["bipolar", "binary", "real", "text", "record", "embedding"];
/// 3% of the range.
const GREY_TOLERANCE: f64 = 0.06;

/// `RECENCY_TEST_SEEDS` asks for a longer search.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("RECENCY_TEST_SEEDS").map_or(1, |count| count.parse().unwrap())
}

#[derive(Clone, Copy)]
struct Layer {
    kind: &'static str,
    size: usize,
}

impl Layer {
    fn settings(self) -> Value {
        json!({"kind": self.kind, "size": self.size})
    }

    fn draw(self, random: &mut Random) -> Value {
        let mut word = || (0..12).map(|_| char::from(b'a' + random.below(26) as u8)).collect::<String>();
        match self.kind {
            "text" => json!(word()),
            "record" => json!({"who": word(), "where": word(), "what": word()}),
            "real" | "embedding" => json!(random.uniform(-0.9, 0.9, self.size)),
            _ => self.of_signs(&random.signs(1, self.size)[0]),
        }
    }

    fn of_signs(self, signs: &[f64]) -> Value {
        signs.iter().map(|&sign| if self.kind == "binary" { sign.max(0.0) } else { sign }).collect()
    }

    /// A tenth of the units flipped, or a tenth of the range added or taken. Texts and records stay as they are.
    fn noisy(self, value: &Value, random: &mut Random) -> Value {
        match self.kind {
            "text" | "record" => value.clone(),
            "real" | "embedding" => {
                numbers(value).iter().zip(random.uniform(-0.2, 0.2, self.size)).map(|(a, b)| a + b).collect()
            }
            _ => {
                let signs: Pattern = numbers(value).iter().map(|&unit| if unit > 0.0 { 1.0 } else { -1.0 }).collect();
                self.of_signs(&random.flipped(&signs, self.size / 10))
            }
        }
    }

    /// Whether the network's state is this value. An encoded layer shows no state.
    fn shows(self, state: &Value, value: &Value, grey_tolerance: f64) -> bool {
        match self.kind {
            "text" | "record" | "embedding" => true,
            "real" => largest_gap(&numbers(state), &numbers(value)) <= grey_tolerance,
            _ => numbers(state) == numbers(value),
        }
    }
}

struct Item {
    id: Value,
    x: Value,
    /// The same as x in an auto-associative memory.
    y: Value,
    /// Trials since it was taught.
    age: usize,
    /// A reply has said that it is not recalled.
    is_excused: bool,
}

/// A memory, and what it should hold.
struct Run {
    memory: Subject,
    x: Layer,
    y: Option<Layer>,
    /// The memory has room to spare, so nothing may be lost.
    is_roomy: bool,
    /// How many of three trainings have `epochs`.
    epochs_in_three: usize,
    random: Random,
    /// Oldest first.
    items: Vec<Item>,
    taught: usize,
    losses: usize,
    noisy_recalls: Vec<bool>,
    /// The settings and the writes so far, for a failure's message.
    story: String,
}

impl Run {
    async fn new(api: &Api, mut settings: Value, x: Layer, y: Option<Layer>, is_roomy: bool, seed: u64) -> Self {
        (settings["x"], settings["y"]) = (x.settings(), json!(y.map(Layer::settings)));
        settings["half_life"] = json!(HALF_LIFE);
        Self {
            story: format!("{settings}, seed {seed}:"),
            epochs_in_three: match (is_roomy || settings["model"] != "bhm", settings.get("eta")) {
                (true, _) => 0,
                (false, None) => 1,
                // Default training would make up for the slow rate.
                (false, Some(_)) => 3,
            },
            memory: Subject::new(api, settings).await,
            x,
            y,
            is_roomy,
            random: Random::new(seed),
            items: Vec::new(),
            taught: 0,
            losses: 0,
            noisy_recalls: Vec::new(),
        }
    }

    async fn play(mut self) -> Self {
        for _ in 0..WRITES {
            let lost = match self.random.below(if self.items.is_empty() { 1 } else { 10 }) {
                0..=4 => self.train().await,
                5 | 6 => self.replace().await,
                7 => self.decay().await,
                _ => self.forget().await,
            };
            assert!(!self.is_roomy || lost.is_empty(), "{} lost {lost:?}", self.story);
            self.losses += lost.len();
            self.items.iter_mut().for_each(|item| item.is_excused |= lost.contains(&item.id));
            self.items.retain(|item| item.age <= 4 * HALF_LIFE);
            let ids: Vec<Value> = self.items.iter().rev().map(|item| item.id.clone()).collect();
            assert_eq!(self.memory.ids().await, ids, "{}", self.story);
            self.check_young().await;
            if self.is_roomy {
                self.check_young_backwards().await;
                self.recall_young_from_noise().await;
                self.check_old().await;
            }
        }
        self
    }

    fn pass(&mut self, trials: usize) {
        self.items.iter_mut().for_each(|item| item.age += trials);
    }

    fn new_item(&mut self) -> Item {
        self.taught += 1;
        let x = self.x.draw(&mut self.random);
        let y = self.y.map_or_else(|| x.clone(), |y| y.draw(&mut self.random));
        Item { id: json!(self.taught.to_string()), x, y, age: 0, is_excused: false }
    }

    /// Mostly a young item, and often the newest.
    fn pick(&mut self) -> usize {
        let among = [1, HALF_LIFE, 4 * HALF_LIFE][self.random.below(3)].min(self.items.len());
        self.items.len() - 1 - self.random.below(among)
    }

    async fn train(&mut self) -> Vec<Value> {
        let items = (0..1 + self.random.below(3)).map(|_| self.new_item()).collect();
        self.teach(items).await
    }

    /// Keeps an item's id, its x, or its id and its y.
    async fn replace(&mut self) -> Vec<Value> {
        let (at, mut new) = (self.pick(), self.new_item());
        let old = self.items.remove(at);
        match (self.random.below(3), self.y) {
            (0, None) => (new.x, new.y) = (old.x, old.y),
            (0, Some(_)) => new.x = old.x,
            (1, Some(_)) => (new.id, new.y) = (old.id, old.y),
            _ => new.id = old.id,
        }
        self.story += &format!(" replace {at} by");
        self.teach(vec![new]).await
    }

    async fn teach(&mut self, items: Vec<Item>) -> Vec<Value> {
        let pair = |item: &Item| json!({"id": item.id, "x": item.x, "y": self.y.map(|_| &item.y)});
        let mut request = json!({"pairs": items.iter().map(pair).collect::<Value>()});
        let has_epochs = self.random.below(3) < self.epochs_in_three;
        if has_epochs {
            // With no decay, so that there are young items left to harm.
            (request["epochs"], request["beta"]) = (json!(1 + self.random.below(30)), json!(1));
        }
        self.story += &format!(" train {} (epochs {}),", items.len(), request["epochs"]);
        let reply = self.memory.post("train", request).await.ok();
        for (item, outcome) in items.into_iter().zip(list(&reply["pairs"])) {
            assert!(!self.is_roomy || outcome["learned"] == true, "{} {outcome}", self.story);
            self.pass(usize::from(!has_epochs));
            self.items.push(Item { is_excused: outcome["learned"] == false, ..item });
        }
        lost_in(&reply)
    }

    async fn decay(&mut self) -> Vec<Value> {
        let trials = 1 + self.random.below(HALF_LIFE);
        self.story += &format!(" decay {trials},");
        self.pass(trials);
        self.memory.decay(trials).await
    }

    async fn forget(&mut self) -> Vec<Value> {
        let at = self.pick();
        let id = self.items.remove(at).id;
        self.story += &format!(" forget {id},");
        self.memory.forget(id.as_str().unwrap()).await
    }

    fn young(&self) -> Vec<&Item> {
        self.items.iter().filter(|item| item.age <= HALF_LIFE && !item.is_excused).collect()
    }

    async fn recall(&self, side: &str, cues: Vec<&Value>, options: Value) -> Vec<Value> {
        if cues.is_empty() { Vec::new() } else { self.memory.recall_all(side, &cues, options).await }
    }

    fn shows_y(&self, result: &Value, item: &Item, grey_tolerance: f64) -> bool {
        let (layer, side) = self.y.map_or((self.x, "x"), |y| (y, "y"));
        layer.shows(&result[side], &item.y, grey_tolerance)
    }

    async fn check_young(&self) {
        let young = self.young();
        // On a few units, the default may rightly doubt even an exact cue.
        let options = if self.is_roomy { json!({}) } else { json!({"threshold": 0.99}) };
        let results = self.recall("x", young.iter().map(|item| &item.x).collect(), options).await;
        for (item, result) in young.iter().zip(results) {
            assert_eq!(result["match"]["id"], item.id, "{}", self.story);
            assert!(self.shows_y(&result, item, GREY_TOLERANCE), "{} the state is not {}", self.story, item.id);
        }
    }

    async fn check_young_backwards(&self) {
        let young = if self.y.is_some() { self.young() } else { Vec::new() };
        let results = self.recall("y", young.iter().map(|item| &item.y).collect(), json!({})).await;
        for (item, result) in young.iter().zip(results) {
            assert_eq!(result["match"]["id"], item.id, "{} backwards", self.story);
            assert!(self.x.shows(&result["x"], &item.x, GREY_TOLERANCE), "{} x is not {}", self.story, item.id);
        }
    }

    async fn recall_young_from_noise(&mut self) {
        let (young, mut random) = (self.young(), Random::new(self.noisy_recalls.len() as u64));
        let cues: Vec<Value> = young.iter().map(|item| self.x.noisy(&item.x, &mut random)).collect();
        let results = self.recall("x", cues.iter().collect(), json!({})).await;
        // Grey levels have no attractors, so they need only end nearer than the noise began.
        let is_recalled =
            |(item, result): (&&Item, Value)| result["match"]["id"] == item.id && self.shows_y(&result, item, 0.2);
        let recalled: Vec<bool> = young.iter().zip(results).map(is_recalled).collect();
        self.noisy_recalls.extend(recalled);
    }

    /// After three half-lives, the weights hold far less of an item than of a new one.
    async fn check_old(&self) {
        let old: Vec<&Item> = self.items.iter().filter(|item| item.age >= 3 * HALF_LIFE).collect();
        let results = self.recall("x", old.iter().map(|item| &item.x).collect(), json!({"top_k": 1})).await;
        for (item, result) in old.iter().zip(results) {
            let strength = result["candidates"][0]["strength"].as_f64().unwrap();
            assert!(strength < 0.5, "{} {} still has the strength {strength}", self.story, item.id);
        }
    }
}

/// Each kind alone, with itself, and on either side of another.
fn pairings(size: usize) -> Vec<(Layer, Option<Layer>)> {
    let layer = |at: usize| Layer { kind: KINDS[at % KINDS.len()], size };
    (0..KINDS.len())
        .flat_map(|at| [None, Some(layer(at)), Some(layer(at + 1)), Some(layer(at + 5))].map(|y| (layer(at), y)))
        .collect()
}

#[tokio::test]
async fn with_room_to_spare_no_write_costs_a_young_item_anything() {
    let server = Server::start().await;
    for seed in seeds() {
        for (case, (x, y)) in (0..).zip(pairings(128)) {
            let run = Run::new(&server, json!({"model": "bhm"}), x, y, true, 100 * seed + case).await.play().await;
            let recalled = share(run.noisy_recalls);
            println!("{} {:?}: {recalled:.3} from noise", x.kind, y.map(|y| y.kind));
            assert!(recalled >= 0.95, "{} only {recalled} came back from noise", run.story);
        }
    }
}

#[tokio::test]
async fn in_a_crowded_memory_a_reply_names_each_young_item_that_goes() {
    let server = Server::start().await;
    let (signs, few) = (Layer { kind: "bipolar", size: 32 }, Layer { kind: "text", size: 4 });
    let many = Layer { size: 256, ..signs };
    let memories = [
        (json!({"model": "bhm"}), pairings(24)),
        // So few units that a forget cannot always teach the others again.
        (json!({"model": "bhm"}), vec![(few, Some(Layer { size: 32, ..few })); 6]),
        // Such slow learning that items whose signs are right can lack the strength for a match.
        (json!({"model": "bhm", "eta": 0.00002}), vec![(many, Some(many)); 2]),
        // Decay takes fields below the bias.
        (json!({"model": "hopfield", "bias": 12}), vec![(signs, None); 2]),
        (json!({"model": "hopfield"}), vec![(signs, None); 2]),
        (json!({"model": "kosko"}), vec![(signs, Some(signs)); 2]),
    ];
    for (settings, layers) in memories {
        let mut losses = 0;
        for seed in seeds() {
            for (case, &(x, y)) in (0..).zip(&layers) {
                losses += Run::new(&server, settings.clone(), x, y, false, 100 * seed + case).await.play().await.losses;
            }
        }
        assert!(losses > 0, "{settings} is not crowded enough to test anything");
    }
}
