//! A maker's turn: its jail, its calls, what it may ask meanwhile, and what is undone afterwards.

mod advice;
mod call;
mod jail;
mod process;
mod settle;

pub(crate) use self::advice::Adviser;
pub use self::advice::{ask_after_tool, ask_for_advice, is_in_makers_jail};
pub(crate) use self::call::{Stuck, take_turn};
pub(crate) use self::jail::Maker;
