use md5::Md5;
use sha1::Sha1;
use sha2::{Sha256, Sha512};
use xxhash_rust::xxh64::xxh64;

use crate::function::{Function, row};
use crate::kernels::bytes::{self, BASE64, BASE64_URL};
use crate::kernels::spooky;

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Function] = &[
    row("length(b: varbinary) -> bigint", "How many bytes.", ("length(to_utf8('né'))", "3"), |call| Ok(call.bytes(0)?.len().into())),
    row("md5(b: varbinary) -> varbinary", "The MD5 hash.", ("to_hex(md5(to_utf8('a')))", "0CC175B9C0F1B6A831C399E269772661"), bytes::digest::<Md5>),
    row("sha1(b: varbinary) -> varbinary", "The SHA-1 hash.", ("substr(to_hex(sha1(to_utf8('a'))), 1, 8)", "86F7E437"), bytes::digest::<Sha1>),
    row("sha256(b: varbinary) -> varbinary", "The SHA-256 hash.", ("substr(to_hex(sha256(to_utf8('a'))), 1, 8)", "CA978112"), bytes::digest::<Sha256>),
    row("sha512(b: varbinary) -> varbinary", "The SHA-512 hash.", ("substr(to_hex(sha512(to_utf8('a'))), 1, 8)", "1F40FC92"), bytes::digest::<Sha512>),
    row("hmac_md5(b: varbinary, key: varbinary) -> varbinary", "The HMAC with MD5.",
        ("length(hmac_md5(to_utf8('a'), to_utf8('key')))", "16"), bytes::hmac::<Md5>),
    row("hmac_sha1(b: varbinary, key: varbinary) -> varbinary", "The HMAC with SHA-1.",
        ("length(hmac_sha1(to_utf8('a'), to_utf8('key')))", "20"), bytes::hmac::<Sha1>),
    row("hmac_sha256(b: varbinary, key: varbinary) -> varbinary", "The HMAC with SHA-256.",
        ("length(hmac_sha256(to_utf8('a'), to_utf8('key')))", "32"), bytes::hmac::<Sha256>),
    row("hmac_sha512(b: varbinary, key: varbinary) -> varbinary", "The HMAC with SHA-512.",
        ("length(hmac_sha512(to_utf8('a'), to_utf8('key')))", "64"), bytes::hmac::<Sha512>),
    row("crc32(b: varbinary) -> bigint", "The IEEE checksum.",
        ("crc32(to_utf8('a'))", "3904355907"), |call| Ok(i64::from(crc32fast::hash(call.bytes(0)?)).into())),
    row("xxhash64(b: varbinary) -> varbinary", "The XXH64 hash.",
        ("to_hex(xxhash64(to_utf8('a')))", "D24EC4F1A98C6E5B"), |call| call.make_bytes(xxh64(call.bytes(0)?, 0).to_be_bytes())),
    row("spooky_hash_v2_32(b: varbinary) -> varbinary", "SpookyHash, of 32 bits.",
        ("to_hex(spooky_hash_v2_32(to_utf8('order-5521')))", "F138E8BB"), |call| call.make_bytes((spooky::hash(call.bytes(0)?) as u32).to_be_bytes())),
    row("spooky_hash_v2_64(b: varbinary) -> varbinary", "SpookyHash, of 64 bits.",
        ("to_hex(spooky_hash_v2_64(to_utf8('order-5521')))", "563581B8F138E8BB"), |call| call.make_bytes(spooky::hash(call.bytes(0)?).to_be_bytes())),
    row("to_hex(b: varbinary) -> varchar", "In upper-case hex.", ("to_hex(to_utf8('z'))", "7A"), |call| call.display(hex::encode_upper(call.bytes(0)?))),
    row("from_hex(s: varchar) -> varbinary", "The bytes that hex spells.", ("from_hex('7a')", "z"), |call| call.make_bytes(hex::decode(call.text(0)?)?)),
    row("to_base64(b: varbinary) -> varchar", "In Base64.", ("to_base64(to_utf8('a?>'))", "YT8+"), |call| bytes::to_base64(call, &BASE64)),
    row("from_base64(s: varchar) -> varbinary", "The bytes that Base64 spells.", ("from_base64('YT8+')", "a?>"), |call| bytes::from_base64(call, &BASE64)),
    row("to_base64url(b: varbinary) -> varchar", "In Base64 for URLs.", ("to_base64url(to_utf8('a?>'))", "YT8-"), |call| bytes::to_base64(call, &BASE64_URL)),
    row("from_base64url(s: varchar) -> varbinary", "The bytes that Base64 for URLs spells.",
        ("from_base64url('YT8-')", "a?>"), |call| bytes::from_base64(call, &BASE64_URL)),
    row("to_big_endian_64(n: bigint) -> varbinary", "As 8 bytes.",
        ("to_hex(to_big_endian_64(258))", "0000000000000102"), |call| call.make_bytes(call.int(0)?.to_be_bytes())),
    row("from_big_endian_64(b: varbinary) -> bigint", "The number in 8 bytes.",
        ("from_big_endian_64(from_hex('0000000000000102'))", "258"), |call| Ok(i64::from_be_bytes(call.bytes(0)?.try_into()?).into())),
];
