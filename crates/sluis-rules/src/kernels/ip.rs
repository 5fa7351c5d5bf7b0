//! IP addresses and networks.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, IpSubnets, Ipv4Subnets, Ipv6Subnets};

/// By IANA's registries. The first that holds an address names it.
const KINDS: [(&str, &str); 24] = [
    ("127.0.0.0/8", "loopback"),
    ("0.0.0.0/8", "private"),
    ("10.0.0.0/8", "private"),
    ("169.254.0.0/16", "private"),
    ("172.16.0.0/12", "private"),
    ("192.168.0.0/16", "private"),
    ("100.64.0.0/10", "carrier_grade_nat"),
    ("224.0.0.0/3", "reserved"),
    ("0.0.0.0/0", "public"),
    ("::/128", "unspecified"),
    ("::1/128", "loopback"),
    ("::ffff:0:0/96", "ipv4map"),
    ("::/8", "reserved"),
    ("2001:db8::/32", "documentation"),
    ("2002::/16", "6to4"),
    ("2400::/12", "allocated apnic"),
    ("2600::/12", "allocated arin"),
    ("2800::/12", "allocated lacnic"),
    ("2a00::/12", "allocated ripe ncc"),
    ("2c00::/12", "allocated afrinic"),
    ("2000::/3", "global-unicast"),
    ("fc00::/7", "ula"),
    ("fe80::/10", "linklocal"),
    ("ff00::/8", "multicast"),
];

/// An address, `address/length`, `address/mask`, or `first-last` if that is one network.
pub(crate) fn network(text: &str) -> Option<IpNet> {
    let address = |text: &str| text.trim().parse::<IpAddr>().ok();
    if let Some((first, last)) = text.split_once('-') {
        let mut networks: IpSubnets = match (address(first)?, address(last)?) {
            (IpAddr::V4(first), IpAddr::V4(last)) => Ipv4Subnets::new(first, last, 0).into(),
            (IpAddr::V6(first), IpAddr::V6(last)) => Ipv6Subnets::new(first, last, 0).into(),
            _ => return None,
        };
        return networks.next().filter(|_| networks.next().is_none());
    }
    let Some((first, mask)) = text.split_once('/') else { return address(text).map(IpNet::from) };
    let length = mask.trim().parse().ok().or_else(|| ipnet::ip_mask_to_prefix(address(mask)?).ok())?;
    Some(IpNet::new(address(first)?, length).ok()?.trunc())
}

pub(crate) fn kind(network: IpNet) -> &'static str {
    static PARSED: std::sync::LazyLock<[Option<IpNet>; KINDS.len()]> =
        std::sync::LazyLock::new(|| KINDS.map(|kind| kind.0.parse().ok()));
    PARSED
        .iter()
        .position(|range| range.is_some_and(|range| range.contains(&network)))
        .map_or("reserved", |place| KINDS[place].1)
}

pub(crate) fn to_integer(text: &str) -> Option<i64> {
    text.trim().parse::<Ipv4Addr>().ok().map(|address| address.to_bits().into())
}
