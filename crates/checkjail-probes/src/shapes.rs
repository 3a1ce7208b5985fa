//! The parts of calls, branches, bindings and functions, wherever each grammar keeps them.

use crate::language::Role;
use crate::syntax::Node;

impl<'a> Node<'a> {
    /// What it stands for, without parentheses and the like.
    pub(crate) fn bare(self) -> Self {
        let mut parts = self.parts();
        match (self.role(), parts.next()) {
            // Python's `case 1, 2` and `case -1` have no node of their own inside the wrapper.
            (Role::Wrapper, Some(_)) if self.operator() == "-" => self,
            (Role::Wrapper, Some(first)) => first.bare(),
            (Role::Values, Some(only)) if parts.next().is_none() => only.bare(),
            _ => self,
        }
    }

    /// Its first keyword or operator.
    pub(crate) fn operator(self) -> &'a str {
        self.children().find(|child| child.is(Role::Token)).map_or("", Node::text)
    }

    /// The two sides of an operator or a pair. A chain of comparisons has none.
    pub(crate) fn sides(self) -> Option<(Self, Self)> {
        let mut parts = self.parts();
        let sides = (parts.next()?.bare(), parts.next()?.bare());
        parts.next().is_none().then_some(sides)
    }

    /// The operand, if this is a negation.
    pub(crate) fn negated(self) -> Option<Self> {
        let negates = self.is(Role::Unary) && matches!(self.operator(), "!" | "not");
        self.parts().next().filter(|_| negates).map(Node::bare)
    }

    pub(crate) fn names(self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.subtree().filter(|node| node.is(Role::Name)).map(Node::text)
    }

    /// A call's arguments.
    pub(crate) fn arguments(self) -> impl Iterator<Item = Self> {
        self.field("arguments").into_iter().flat_map(Node::parts).map(Node::bare)
    }

    /// A call's text, up to its arguments.
    pub(crate) fn callee(self) -> &'a str {
        let end = self.field("arguments").map_or(self.bytes().end, |list| list.bytes().start);
        self.syntax.text.get(self.bytes().start..end).unwrap_or_default().trim_end()
    }

    /// The last name in a call's callee, or nothing if this is no call.
    pub(crate) fn called(self) -> &'a str {
        let callee = self.field("name").or_else(|| self.field("function"));
        let callee = callee.filter(|callee| self.is(Role::Call) && !callee.is(Role::Call));
        callee.and_then(|callee| callee.names().next_back()).unwrap_or_default()
    }

    /// The `a` of `a.b()`.
    pub(crate) fn receiver(self) -> Option<Self> {
        let member = self.field("function").filter(|callee| callee.is(Role::Member));
        self.field("object").or_else(|| member?.parts().next()).map(Node::bare)
    }

    /// A branch's condition, and what follows if it holds.
    pub(crate) fn branch(self) -> Option<(Self, Self)> {
        // Python's `a if condition else b` names none of its parts.
        let condition = self.field("condition").or_else(|| self.parts().nth(1))?;
        let consequence = self.field("consequence").or_else(|| self.parts().next())?;
        Some((condition.bare(), consequence))
    }

    /// An arm's patterns, and its body.
    pub(crate) fn arm(self) -> (Vec<Self>, Vec<Self>) {
        let ends_patterns = |node: &Node| matches!(node.text(), ":" | "=>" | "->");
        let split = self.children().find(ends_patterns).map_or(0, |token| token.index);
        self.parts().partition(|part| part.index < split)
    }

    /// What a binding assigns to, and the value.
    pub(crate) fn binding(self) -> Option<(Self, Option<Self>)> {
        let target = ["name", "left", "pattern"].into_iter().find_map(|name| self.field(name))?;
        let value = self.field("value").or_else(|| self.field("right"));
        Some((target.bare(), value.map(Node::bare)))
    }

    /// Whether this changes a variable in place. Some grammars take `n += 1` for a binding.
    pub(crate) fn is_update(self) -> bool {
        self.is(Role::Update) || self.is(Role::Binding) && matches!(self.operator(), "+=" | "-=")
    }

    /// A function's own name, or the name that it is bound to.
    pub(crate) fn function_name(self) -> Option<&'a str> {
        let bound = || match self.parent()? {
            parent if parent.is(Role::Binding) => Some(parent.binding()?.0),
            parent if parent.is(Role::Pair) => parent.parts().next(),
            _ => None,
        };
        self.field("name").or_else(bound)?.names().next_back()
    }

    /// The names of a function's parameters, but for the object that it is called on.
    pub(crate) fn inputs(self) -> impl Iterator<Item = &'a str> {
        let list = self.field("parameters").or_else(|| self.field("parameter"));
        list.into_iter().flat_map(Node::names).filter(|name| !matches!(*name, "self" | "cls"))
    }

    /// The functions around it, from the inside out.
    pub(crate) fn functions(self) -> impl Iterator<Item = Self> {
        self.ancestors().filter(|node| node.is(Role::Function))
    }

    /// The nearest function around it that has a name.
    pub(crate) fn named_function(self) -> Option<Self> {
        self.functions().find(|function| function.function_name().is_some())
    }

    /// A function's attributes, which stand before it or among its modifiers.
    pub(crate) fn attributes(self) -> impl Iterator<Item = Self> {
        let before = std::iter::successors(self.previous(), |node| node.previous());
        let modifiers = self.children().take(1).flat_map(Node::children);
        let before = before.take_while(|node| node.is(Role::Attribute));
        before.chain(modifiers.filter(|node| node.is(Role::Attribute)))
    }
}
