//! The proxy and the forward, between real clients and servers that each test starts on loopback.

#![allow(clippy::unwrap_used)]

mod fixture;
mod plain;
mod tunnel;
mod upstream;
