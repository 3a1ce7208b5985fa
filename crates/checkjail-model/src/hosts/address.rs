//! Which addresses are not on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// What kind of address this is, unless it is a public one.
pub fn special(address: IpAddr) -> Option<&'static str> {
    match address {
        IpAddr::V4(address) => special_v4(address),
        IpAddr::V6(address) => special_v6(address),
    }
}

fn special_v4(address: Ipv4Addr) -> Option<&'static str> {
    match address.octets() {
        [0, ..] => Some("unspecified"),
        [127, ..] => Some("loopback"),
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => Some("private"),
        [100, 64..=127, ..] => Some("carrier-grade NAT"),
        [169, 254, ..] => Some("link-local"),
        [168, 63, 129, 16] => Some("Azure's host services"),
        [224..=239, ..] => Some("multicast"),
        [192, 0, 0, _] | [240..=255, ..] => Some("reserved"),
        _ => None,
    }
}

fn special_v6(address: Ipv6Addr) -> Option<&'static str> {
    let embedded = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0] => Some("unspecified"),
        [0, 0, 0, 0, 0, 0, 0, 1] => Some("loopback"),
        // IPv4-mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => special_v4(embedded(high, low)),
        [0xfc00..=0xfdff, ..] => Some("unique-local"),
        [0xfe80..=0xfebf, ..] => Some("link-local"),
        [0xff00..=0xffff, ..] => Some("multicast"),
        [0x2001, 0, ..] => Some("Teredo"),
        [0x2000..=0x3fff, ..] => None,
        _ => Some("reserved"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn each_range_ends_where_it_should() {
        for (kind, addresses) in [
            (Some("unspecified"), "0.0.0.0 0.1.2.3 ::"),
            (Some("loopback"), "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1"),
            (Some("private"), "10.0.0.0 172.16.0.0 172.31.255.255 192.168.9.9 64:ff9b::a00:1"),
            (Some("carrier-grade NAT"), "100.64.0.0 100.127.255.255"),
            (Some("link-local"), "169.254.0.1 fe80::1 febf::1 2002:a9fe:1::"),
            (Some("unique-local"), "fc00::1 fdff::1"),
            (Some("multicast"), "224.0.0.1 239.255.255.255 ff02::1"),
            (Some("reserved"), "255.255.255.255 192.0.0.8 fec0::1 64:ff9b:1::1 ::10.0.0.1"),
            (None, "172.15.255.255 172.32.0.0 100.63.255.255 100.128.0.0 203.0.113.7"),
            (None, "2001:db8::1 ::ffff:203.0.113.7 64:ff9b::203.0.113.7"),
        ] {
            for address in addresses.split(' ') {
                assert_eq!(special(address.parse().unwrap()), kind, "{address}");
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn wrapping_an_address_in_ipv6_changes_nothing(bits: u32) {
            let address = Ipv4Addr::from(bits);
            for prefix in ["::ffff:", "64:ff9b::"] {
                let wrapped = format!("{prefix}{address}").parse().unwrap();
                prop_assert_eq!(special(wrapped), special(address.into()));
            }
        }
    }
}
