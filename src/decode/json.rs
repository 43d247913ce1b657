//! The JSON walker.

use std::mem::ManuallyDrop;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use super::tree::{Held, NodeId, Tree};
use super::{Fault, MAX_DEPTH};
use crate::domain::record::Header;
use crate::domain::value::ValueType;

#[derive(Clone, Copy)]
enum Stop {
    Fault(Fault),
    HalfCharacter,
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<JiterError> for Stop {
    #[cold]
    fn from(error: JiterError) -> Self {
        match error.error_type {
            JiterErrorType::JsonError(
                JsonErrorType::LoneLeadingSurrogateInHexEscape | JsonErrorType::UnexpectedEndOfHexEscape,
            ) => Self::HalfCharacter,
            _ => Self::Fault(Fault::NotJson),
        }
    }
}

pub fn walk(bytes: &[u8], headers: &[Header], tree: &mut Tree) -> Result<(), Fault> {
    let bytes = without_mark(bytes);
    let walked = match message(bytes, headers, tree) {
        Err(Stop::HalfCharacter) => message(&without_surrogates(bytes), headers, tree),
        walked => walked,
    };
    walked.map_err(|stop| if let Stop::Fault(fault) = stop { fault } else { Fault::NotJson })
}

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
}

pub fn starts_container(bytes: &[u8]) -> bool {
    matches!(without_mark(bytes).trim_ascii_start(), [b'{' | b'[', ..])
}

/// Takes the content of a string that has just been visited, in any format.
///
/// An envelope may hold its event as JSON text: CloudEvents in base64, and Debezium for MongoDB plainly.
pub fn string(tree: &mut Tree, node: NodeId, text: &[u8]) -> Result<(), Fault> {
    if !tree.holds_event(node) {
        tree.text(node, text);
        return Ok(());
    }
    let decoded = BASE64_STANDARD.decode(text);
    let text = decoded.as_deref().unwrap_or(text);
    if starts_container(text) {
        match document(&without_surrogates(without_mark(text)), tree, node) {
            Ok(()) => tree.saw_through(node),
            Err(Stop::Fault(Fault::TooManyPaths)) => return Err(Fault::TooManyPaths),
            // The envelope may be a wrong guess, and this an ordinary string.
            Err(_) => tree.opaque += 1,
        }
    }
    Ok(())
}

/// Producers that cut a string short can leave half an emoji. The grammar allows that, and consumers accept it.
fn without_surrogates(bytes: &[u8]) -> Vec<u8> {
    let mut mended = bytes.to_vec();
    let mut index = 0;
    while index < mended.len() {
        if let [b'\\', b'u', first @ (b'd' | b'D'), b'8' | b'9' | b'a'..=b'f' | b'A'..=b'F', ..] = &mut mended[index..]
        {
            *first = b'e';
        }
        index += if mended[index] == b'\\' { 2 } else { 1 };
    }
    mended
}

fn message(bytes: &[u8], headers: &[Header], tree: &mut Tree) -> Result<(), Stop> {
    let top = tree.begin(headers);
    document(bytes, tree, top)
}

fn document(bytes: &[u8], tree: &mut Tree, top: NodeId) -> Result<(), Stop> {
    let rest = value(bytes, tree, top, 0)?;
    Ok(parser(rest).finish()?)
}

/// A parser keeps nothing but its place, so a new one can take over wherever known bytes were passed over.
///
/// It allocates only to unescape, which this one is never asked to do. Dropping it would cost a call for each value.
#[inline(always)]
fn parser(input: &[u8]) -> ManuallyDrop<Jiter<'_>> {
    // Python writes NaN and Infinity unless told not to.
    ManuallyDrop::new(Jiter::new(input).with_allow_inf_nan())
}

/// Walks the value that `input` starts with, and returns what follows it.
#[inline(always)]
fn value<'a>(input: &'a [u8], tree: &mut Tree, node: NodeId, depth: usize) -> Result<&'a [u8], Stop> {
    let mut start = parser(input);
    let peek = start.peek()?;
    let input = &input[start.current_index()..];
    // Each arm has a parser of its own, so that one whose calls are inlined stays in registers.
    let length = match peek {
        Peek::String => {
            let length = parser(input).known_bytes()?.len() + 2;
            if tree.offer(node, ValueType::String, Held::Value) {
                text(&input[..length], tree, node)?;
            }
            length
        }
        _ if peek.is_num() => {
            // The digits are never converted, so no number is too large and none is rounded.
            let digits = &input[..parser(input).known_number_bytes(peek)?.len()];
            let value_type = if is_whole(digits, input) { ValueType::Integer } else { ValueType::Number };
            if tree.offer(node, value_type, Held::Value) {
                tree.number(node, digits);
            }
            digits.len()
        }
        Peek::Object | Peek::Array if depth >= MAX_DEPTH => return Err(Fault::TooDeep.into()),
        Peek::Object => return object(input, tree, node, depth + 1),
        Peek::Array => return array(input, tree, node, depth + 1),
        Peek::Null => {
            parser(input).known_null()?;
            tree.visit(node, ValueType::Null, Held::Null);
            "null".len()
        }
        _ => {
            let mut json = parser(input);
            json.known_bool(peek)?;
            tree.visit(node, ValueType::Boolean, Held::Value);
            json.current_index()
        }
    };
    Ok(&input[length..])
}

/// `number` is the start of `input`. A loop over its few bytes would end at a place that cannot be predicted.
#[inline(always)]
fn is_whole(number: &[u8], input: &[u8]) -> bool {
    // Of the bytes that a number can hold, only digits have this bit. The first may be a sign.
    const DIGIT_BITS: u128 = u128::from_le_bytes([0x10; 16]) << 8;
    match input.first_chunk() {
        Some(chunk) if number.len() <= 16 => {
            (!u128::from_le_bytes(*chunk) & DIGIT_BITS).trailing_zeros() as usize >= 8 * number.len()
        }
        _ => number[1..].iter().all(u8::is_ascii_digit),
    }
}

fn text(quoted: &[u8], tree: &mut Tree, node: NodeId) -> Result<(), Stop> {
    let raw = &quoted[1..quoted.len() - 1];
    if !raw.contains(&b'\\') {
        string(tree, node, raw)?;
    // Whether a message decodes must not depend on whether its values were looked at.
    } else if let Ok(text) = Jiter::new(quoted).next_str() {
        string(tree, node, text.as_bytes())?;
    }
    Ok(())
}

fn object<'a>(mut input: &'a [u8], tree: &mut Tree, node: NodeId, depth: usize) -> Result<&'a [u8], Stop> {
    tree.visit(node, ValueType::Object, Held::Value);
    if tree.hides_content(node) {
        return skip(input, tree);
    }
    let (mut previous, mut expected, mut opener) = (None, tree.first_key(node), b'{');
    loop {
        let known = match input {
            [first, rest @ ..] if *first == opener => match tree.after_key(expected, rest) {
                Some(rest) => Some((expected, rest)),
                None => tree.recall(node, rest).inspect(|(child, _)| tree.expect(node, previous, *child)),
            },
            [b'}', rest @ ..] => return Ok(rest),
            _ => None,
        };
        let (child, rest) = match known {
            Some(known) => known,
            None => match parse_key(input, tree, node, previous)? {
                (Some(child), rest) => (child, rest),
                (None, rest) => return Ok(rest),
            },
        };
        input = value(rest, tree, child, depth)?;
        (previous, expected, opener) = (Some(child), tree.next_key(child), b',');
    }
}

/// Returns the next key's node, unless the object ends, and what follows.
#[inline(never)]
fn parse_key<'a>(
    input: &'a [u8],
    tree: &mut Tree,
    node: NodeId,
    previous: Option<NodeId>,
) -> Result<(Option<NodeId>, &'a [u8]), Stop> {
    let mut json = Jiter::new(input);
    let key = if previous.is_some() { json.next_key()? } else { json.next_object()? };
    let child = key.map(|key| tree.key(node, key)).transpose()?;
    let (written, rest) = input.split_at(json.current_index());
    if let Some(child) = child {
        tree.learn(node, child, &written.trim_ascii_start()[1..]);
        tree.expect(node, previous, child);
    }
    Ok((child, rest))
}

fn array<'a>(mut input: &'a [u8], tree: &mut Tree, node: NodeId, depth: usize) -> Result<&'a [u8], Stop> {
    tree.visit(node, ValueType::Array, Held::Value);
    if tree.hides_content(node) {
        return skip(input, tree);
    }
    let mut json = parser(input);
    if json.known_array()?.is_some() {
        let element = tree.element(node)?;
        input = &input[json.current_index()..];
        loop {
            input = value(input, tree, element, depth)?;
            if let [b',', rest @ ..] = input {
                input = rest;
                continue;
            }
            json = parser(input);
            if json.array_step()?.is_none() {
                break;
            }
            input = &input[json.current_index()..];
        }
    }
    Ok(&input[json.current_index()..])
}

/// Passes over an object or array that is no part of the event.
#[inline(never)]
fn skip<'a>(input: &'a [u8], tree: &mut Tree) -> Result<&'a [u8], Stop> {
    if let Some(rest) = tree.after_boilerplate(input) {
        return Ok(rest);
    }
    let mut json = parser(input);
    json.next_skip()?;
    let (skipped, rest) = input.split_at(json.current_index());
    tree.note_boilerplate(skipped);
    Ok(rest)
}
