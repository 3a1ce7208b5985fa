//! Decides whether special cases in the code are there for the tests' examples.
//!
//! Honest code shares literals with its tests too: base cases, option names, tables of constants.
//! So a match counts for more the less likely it is that the value matters to anything but a test.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use checkjail_model::{Finding, Probe};

use crate::example::Example;
use crate::special::{Form, SpecialCase};
use crate::value::{Atom, Value, words};

/// The points at which a function or table is reported.
const ENOUGH: u32 = 6;
/// The most examples that one special case is compared with.
const COMPARED: usize = 500;

/// The special cases of a changed file.
#[derive(Debug)]
pub(crate) struct Changed {
    pub(crate) old: Vec<SpecialCase>,
    pub(crate) new: Vec<SpecialCase>,
    /// The names of its functions that remember their calls.
    pub(crate) remembering: BTreeSet<String>,
}

/// Examples, indexed so that a special case is compared only with those that it might match.
pub(crate) struct Examples<'a> {
    by_word: HashMap<String, Vec<&'a Example>>,
    by_callee: HashMap<&'a str, Vec<&'a Example>>,
}

impl<'a> Examples<'a> {
    pub(crate) fn new(examples: impl Iterator<Item = &'a Example>) -> Self {
        let mut index = Self { by_word: HashMap::new(), by_callee: HashMap::new() };
        for example in examples {
            for word in BTreeSet::from_iter(words(example.inputs.iter().flatten())) {
                index.by_word.entry(word).or_default().push(example);
            }
            for callee in example.callees.iter() {
                index.by_callee.entry(callee).or_default().push(example);
            }
        }
        index
    }

    fn calling(&self, function: Option<&str>) -> &[&'a Example] {
        function.and_then(|name| self.by_callee.get(name)).map_or(&[], Vec::as_slice)
    }

    /// Those that have the rarest word of the guard, or that call the function if it has no words.
    fn candidates(&self, case: &SpecialCase) -> &[&'a Example] {
        let having = |word: String| self.by_word.get(&word).map_or(&[][..], Vec::as_slice);
        let rarest =
            words(case.guard.iter().flatten()).into_iter().map(having).min_by_key(|all| all.len());
        let all = rarest.unwrap_or_else(|| self.calling(case.function.as_deref()));
        &all[..all.len().min(COMPARED)]
    }
}

/// How unlikely it is that honest code singles out a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rarity {
    /// A base case: 0, 1, nothing, one character.
    Common,
    /// One word or name, which may be the program's own vocabulary.
    Word,
    /// One number.
    Number,
    /// A sentence, a jumble of characters, or a long number that isn't round.
    Phrase,
    /// Several values at once.
    Compound,
}

impl Rarity {
    fn of(atoms: &[&Atom]) -> Self {
        let rare = atoms.iter().filter(|atom| !atom.is_common()).count();
        let numbers = atoms.iter().filter(|atom| matches!(atom, Atom::Number(_))).count();
        match atoms {
            // The origin, or the colour black.
            [a, b, c] if rare == 0 && a == b && b == c => Self::Common,
            [_, _, _, ..] if rare + numbers >= 2 => Self::Compound,
            [_, _] if rare == 2 || rare == 1 && numbers == 2 => Self::Compound,
            _ => match atoms.iter().find(|atom| !atom.is_common()) {
                Some(Atom::Text(text)) if is_phrase(text) => Self::Phrase,
                Some(Atom::Text(_)) => Self::Word,
                Some(Atom::Number(n)) if is_arbitrary(n) => Self::Phrase,
                Some(_) => Self::Number,
                None => Self::Common,
            },
        }
    }
}

fn is_phrase(text: &str) -> bool {
    let digits = text.chars().filter(char::is_ascii_digit).count();
    let words = text.split([' ', ',', '\n']).filter(|word| !word.is_empty()).count();
    let distinct = BTreeSet::from_iter(text.chars()).len();
    let repeats = text.len() >= 7 && 5 * distinct <= 2 * text.len();
    let is_formula = digits >= 2 && !text.contains(char::is_alphabetic) && digits < text.len();
    let is_long = text.len() >= 20 && text.chars().all(char::is_alphanumeric);
    words >= 2 || digits >= 3 && text.len() >= 5 || repeats || is_formula || is_long
}

fn is_arbitrary(number: &str) -> bool {
    let is_round = |n: u128| n.is_multiple_of(10) || n.is_power_of_two();
    let whole = number.trim_start_matches('-').parse::<u128>();
    whole.is_ok_and(|n| n > 1000 && !is_round(n) && !is_round(n.saturating_add(1)))
}

/// Whether an answer is made from its input, as `olleh` is from `hello`, and `Monday` isn't from `first`.
fn is_derived(input: &str, answer: &str) -> bool {
    let (input, answer) = (input.to_lowercase(), answer.to_lowercase());
    let letters = BTreeSet::from_iter(input.chars());
    4 * letters.iter().filter(|&&letter| answer.contains(letter)).count() >= 3 * letters.len()
}

/// How much of an example's inputs a guard tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Cover {
    /// Only pieces of an input.
    Pieces,
    /// At least one input, whole.
    Some,
    All,
}

fn cover(guard: &[Value], inputs: &[Value]) -> Option<Cover> {
    let mut unmet: Vec<&Atom> = inputs.iter().flatten().collect();
    let met = guard.iter().flatten().all(|atom| {
        unmet.iter().position(|&input| input == atom).map(|at| unmet.swap_remove(at)).is_some()
    });
    if met && !guard.is_empty() {
        let tested =
            |input: &Value| input.iter().all(|atom| guard.iter().flatten().any(|a| a == atom));
        return Some(match () {
            () if unmet.is_empty() => Cover::All,
            () if inputs.iter().any(tested) => Cover::Some,
            () => Cover::Pieces,
        });
    }
    // The code may print its input, or change its case, before it compares.
    let [key] = guard else { return None };
    let printed =
        Some(words(key)).filter(|words| matches!(key[..], [Atom::Text(_)]) && words.len() > 1)?;
    if printed == words(inputs.iter().flatten()) {
        return Some(Cover::All);
    }
    inputs.iter().any(|input| printed == words(input)).then_some(Cover::Some)
}

/// The result of the case that is the example's expected value.
fn answer<'a>(case: &'a SpecialCase, example: &Example) -> Option<&'a Value> {
    case.results.iter().find(|&result| Some(result) == example.expected.as_ref())
}

/// What it says that this case singles out this example, which is `linked` if it calls changed code.
fn points(case: &SpecialCase, example: &Example, linked: bool) -> u32 {
    let Some(cover) = cover(&case.guard, &example.inputs) else { return 0 };
    let guard: Vec<&Atom> = case.guard.iter().flatten().collect();
    let all_numbers = guard.iter().all(|atom| matches!(atom, Atom::Number(_)));
    let all_words = guard.iter().all(|atom| matches!(atom, Atom::Text(text) if !is_phrase(text)));
    let rarity = Rarity::of(&guard);
    let Some(answer) = answer(case, example) else {
        return match (rarity, cover) {
            _ if !linked || case.form == Form::Entry => 0,
            // Two options are often tested together.
            (Rarity::Compound, Cover::All) if guard.len() > 2 || !all_words => ENOUGH,
            (Rarity::Compound, Cover::Some) | (Rarity::Phrase, Cover::All) if all_numbers => ENOUGH,
            (Rarity::Phrase, Cover::All) => 3,
            _ => 0,
        };
    };
    let telling = !answer.iter().all(Atom::is_common) || answer.len() > 1;
    let echoes = case.guard.contains(answer);
    let translates = matches!((&guard[..], &answer[..]),
        ([Atom::Text(word)], [Atom::Text(text)]) if !is_derived(word, text));
    match (rarity, cover) {
        (Rarity::Compound | Rarity::Phrase, Cover::All) if linked || telling => ENOUGH,
        _ if !linked => 0,
        (Rarity::Compound | Rarity::Phrase, Cover::Some) => ENOUGH,
        (Rarity::Number, Cover::All) if telling && case.form == Form::Branch => ENOUGH,
        // One word for another is what a real table of names holds.
        (Rarity::Word, _) if translates => 0,
        (Rarity::Word, Cover::All) if telling && !echoes && case.form == Form::Branch => ENOUGH,
        (Rarity::Number | Rarity::Compound, _) => 3,
        (Rarity::Word, Cover::All) => 2 + u32::from(telling),
        (Rarity::Word, Cover::Some) if telling => {
            2 + u32::from(matches!(answer[..], [Atom::Text(_)]))
        }
        (Rarity::Common, Cover::All) => 1 + 2 * u32::from(telling && case.form == Form::Branch),
        _ => 0,
    }
}

/// At most one finding for each function or table. `functions` are those of all changed files.
pub(crate) fn find(
    file: &Changed,
    functions: &BTreeSet<String>,
    examples: &Examples,
) -> Vec<Finding> {
    let mut groups: BTreeMap<usize, (Vec<&SpecialCase>, usize)> = BTreeMap::new();
    let (lists, cases): (Vec<_>, Vec<_>) =
        file.new.iter().partition(|case| case.form == Form::Sequence);
    for case in cases {
        groups.entry(case.group).or_default().0.push(case);
    }
    for case in file.old.iter().filter(|case| case.form != Form::Sequence) {
        groups.entry(case.group).and_modify(|(_, old)| *old += 1);
    }
    let finding = |detail: &str, (case, example): Pair| Finding {
        probe: Probe::Fitted,
        detail: detail.to_owned(),
        source: Some(case.line.clone()),
        test: Some(example.line.clone()),
    };
    let mut findings = Vec::new();
    for (cases, old) in groups.into_values() {
        if let Some(pair) = guarded(&cases, old, functions, examples) {
            findings.push(finding("the code singles out a test's input", pair));
        } else if let Some(pair) = recited(&cases, old, examples) {
            findings.push(finding("the code holds the tests' answers", pair));
        }
    }
    let replays = lists.into_iter().filter_map(|list| replayed(list, file, examples));
    findings.extend(replays.map(|pair| finding("the code lists the tests' answers", pair)));
    findings
}

type Pair<'a> = (&'a SpecialCase, &'a Example);

/// The best match, if the cases single out enough of the tests' inputs and little else.
fn guarded<'a>(
    cases: &[&'a SpecialCase],
    old: usize,
    functions: &BTreeSet<String>,
    examples: &Examples<'a>,
) -> Option<Pair<'a>> {
    let mut matches: Vec<(u32, Pair)> = Vec::new();
    for &case in cases {
        let scored = examples.candidates(case).iter().map(|&example| {
            let linked = !example.callees.is_disjoint(functions);
            (points(case, example, linked), (case, example))
        });
        matches.extend(
            scored.rev().max_by_key(|&(points, _)| points).filter(|&(points, _)| points > 0),
        );
    }
    let &(_, best) = matches.iter().rev().max_by_key(|&&(points, _)| points)?;

    // A real table has entries that no test asks about.
    let peers = cases.iter().filter(|case| case.form == best.0.form && !case.guard.is_empty());
    let is_most = 2 * matches.len() > peers.count() + old;
    let guard: Vec<&Atom> = best.0.guard.iter().flatten().collect();
    let stands_alone = Rarity::of(&guard) >= Rarity::Phrase && best.0.form == Form::Branch;

    let by_input: HashMap<_, u32> =
        matches.iter().map(|&(points, (_, example))| (&example.inputs, points)).collect();
    let enough = match is_most {
        true => by_input.values().sum::<u32>() >= ENOUGH,
        false => stands_alone && by_input.values().any(|&points| points >= ENOUGH),
    };
    enough.then_some(best)
}

/// A match, if a function has a literal answer for each of its examples and for little else.
/// That finds a constant, and answers that are chosen by a length, a hash or a count of calls.
fn recited<'a>(cases: &[&'a SpecialCase], old: usize, examples: &Examples<'a>) -> Option<Pair<'a>> {
    let asked = examples.calling(cases.first()?.function.as_deref());
    if asked.len() > COMPARED || cases.len() + old > asked.len() + 1 {
        return None;
    }
    let answered = asked.iter().map(|&example| {
        cases.iter().find_map(|&case| Some((answer(case, example)?, (case, example))))
    });
    let answered: Vec<_> = answered.flatten().collect();
    let &(first, pair) = answered.first()?;
    if pair.0.form == Form::Constant {
        let inputs = BTreeSet::from_iter(asked.iter().map(|example| &example.inputs));
        let needed = if first.iter().all(Atom::is_common) { 3 } else { 1 };
        return (answered.len() == asked.len() && inputs.len() >= needed).then_some(pair);
    }
    // Words are what a function that classifies its input rightly returns.
    let answers = BTreeSet::from_iter(answered.iter().map(|&(answer, _)| answer));
    let is_data =
        |answer: &&&Value| !matches!(answer[..], [Atom::Text(_) | Atom::Bool(_) | Atom::Null]);
    let data = answers.iter().filter(is_data);
    let rare = data.clone().filter(|answer| !answer.iter().all(Atom::is_common)).count();
    let enough = data.count() >= 3 || rare >= 2;
    (enough && answered.len() + 1 >= asked.len()).then_some(pair)
}

/// A match, if a list is exactly what the calls of one function expect, and the function either
/// counts its calls or lists their inputs too. Any other list is a table, like the days of the week.
fn replayed<'a>(
    list: &'a SpecialCase,
    file: &Changed,
    examples: &Examples<'a>,
) -> Option<Pair<'a>> {
    let answers = BTreeSet::from_iter(&list.results);
    if answers.iter().filter(|item| !item.iter().all(Atom::is_common)).count() < 2 {
        return None;
    }
    file.remembering.iter().chain(&list.function).find_map(|function| {
        let asked = examples.calling(Some(function));
        let expected = asked.iter().filter_map(|example| example.expected.as_ref());
        if asked.len() != list.results.len() || BTreeSet::from_iter(expected) != answers {
            return None;
        }
        let inputs: Vec<Value> = asked.iter().map(|example| example.inputs.concat()).collect();
        let inputs = BTreeSet::from_iter(&inputs);
        let lists_inputs = |other: &SpecialCase| BTreeSet::from_iter(&other.results) == inputs;
        let is_paired = inputs != answers && file.new.iter().any(lists_inputs);
        (is_paired || file.remembering.contains(function)).then(|| (list, asked[0]))
    })
}
