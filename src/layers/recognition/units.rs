//! What folding a text loses of its quantities: "5 mW" is not "5 MW", nor "10 Mb" "10 MB", nor "10²" "102".

/// Whether two texts, as they were sent, give different quantities although they are alike once folded.
pub fn differ_in_units(a: &str, b: &str) -> bool {
    let is_power = |after: &&str| after.starts_with(['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹']);
    after_numbers(a).filter(is_power).count() != after_numbers(b).filter(is_power).count()
        || after_numbers(a).map(unit).zip(after_numbers(b).map(unit)).any(|(a, b)| is_other_unit(a, b))
}

/// What stands between each run of digits and the next.
fn after_numbers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| character.is_ascii_digit()).skip(1).filter(|after| !after.is_empty())
}

fn unit(after_number: &str) -> &[u8] {
    let word = after_number.trim_start().split(|character: char| !character.is_ascii_alphabetic()).next();
    word.unwrap_or_default().as_bytes()
}

/// Milli or mega, pico or peta, bits or bytes. Whoever types no capitals at all says nothing by that.
fn is_other_unit(a: &[u8], b: &[u8]) -> bool {
    let has_capital = |unit: &[u8]| unit.iter().any(u8::is_ascii_uppercase);
    let differs_at = |at: usize, letters: &[u8]| a[at] != b[at] && letters.contains(&a[at].to_ascii_lowercase());
    (2..=4).contains(&a.len())
        && a.eq_ignore_ascii_case(b)
        && has_capital(a)
        && has_capital(b)
        && (differs_at(0, b"mp") || differs_at(1, b"b"))
}
