//! Encodings, hashes and compression.

use base64::Engine;
use md5::Md5;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use sha1::Sha1;
use sha2::{Sha224, Sha256, Sha384, Sha512};

use crate::Function;
use crate::engine::{Answer, Kernel, Machine, OrFault, ready};
use crate::function::{refused, row};
use crate::kernels::bytes::{self, BASE64, BASE64_URL, digest};
use crate::kernels::charset::{self, Codec};
use crate::kernels::compression::{self, Wrapper};
use crate::kernels::url;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const UNSETTLED: &str =
    "the vendor's manual does not settle its arguments, and a guess would give other bytes than the vendor does";

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Function] = &[
    row(r#"str_encode(text, encoding="utf8", errors="ignore")"#, "Text as bytes.", (r#"bin2hex(str_encode("水", "gbk"))"#, "cbae"), charset::encode).settings(1, |call| ready(Codec::new(call, 0)?)),
    row(r#"str_decode(bytes, encoding="utf8", errors="ignore")"#, "Bytes as text.", (r#"str_decode(b"\xcb\xae", "gbk")"#, "水"), charset::decode).settings(1, |call| ready(Codec::new(call, 0)?)),
    row("url_encoding(text)", "With `%HH` for all but letters, digits and `_.-~`.", (r#"url_encoding("a b/c")"#, "a%20b%2Fc"), |call| call.display(percent_encode(call.bytes(0)?, RESERVED))),
    row("url_decoding(text)", "With its `%HH` decoded. A `+` stays.", (r#"url_decoding("a%20b+c")"#, "a b+c"), |call| url::percent_decoded(call, call.text(0)?)),
    row(r#"base64_encoding(value, format="RFC3548")"#, "Base64, in the standard alphabet for `RFC4648` too.", (r#"base64_encoding("log")"#, "bG9n"), |call| call.choice(1, &[("RFC3548", &BASE64), ("RFC4648", &BASE64)]).and_then(|engine| bytes::to_base64(call, engine))),
    row(r#"base64_decoding(text, format="RFC3548")"#, "The bytes of Base64, with or without padding. `RFC4648` reads the URL alphabet too.", (r#"base64_decoding("bG9n")"#, "log"), from_base64),
    row("html_encoding(text)", "With entities for `&`, `<`, `>` and `\"`.", (r#"html_encoding("a<b")"#, "a&lt;b"), |call| call.display(html_escape::encode_double_quoted_attribute(call.text(0)?))),
    row("html_decoding(text)", "With its entities decoded.", (r#"html_decoding("a&lt;b")"#, "a<b"), |call| call.display(html_escape::decode_html_entities(call.text(0)?))),
    row(r#"md5_encoding(value, format="hex")"#, "Its MD5, in `hex` or `binary`.", (r#"md5_encoding("")"#, "d41d8cd98f00b204e9800998ecf8427e"), |call| if call.choice(1, &[("hex", true), ("binary", false)])? { bytes::in_hex(call, digest::<Md5>) } else { digest::<Md5>(call) }),
    row(r#"sha1_encoding(value, format="SHA1")"#, "Its `SHA1`, `SHA224`, `SHA256`, `SHA384` or `SHA512`, in hex.", (r#"sha1_encoding("")"#, "da39a3ee5e6b4b0d3255bfef95601890afd80709"), secure_hash),
    row("crc32_encoding(value)", "Its CRC-32, as an integer.", (r#"crc32_encoding("123456789")"#, "3421780262"), |call| Ok(i64::from(crc32fast::hash(call.bytes(0)?)).into())),
    row(r#"gzip_compress(data, compresslevel=6, to_format="base64", encoding="utf-8")"#, "Packed with gzip, as `base64` or `hex`.", (r#"op_slice(gzip_compress("log", to_format="hex"), 4)"#, "1f8b"), |call| compress(call, Wrapper::Gzip)),
    row(r#"gzip_decompress(data, from_format="base64", encoding="utf-8")"#, "The reverse.", (r#"gzip_decompress(gzip_compress("log"))"#, "log"), |call| decompress(call, Wrapper::Gzip)),
    row(r#"zlib_compress(data, compresslevel=6, to_format="base64", encoding="utf-8")"#, "Packed with zlib, as `base64` or `hex`.", (r#"op_slice(zlib_compress("log", to_format="hex"), 2)"#, "78"), |call| compress(call, Wrapper::Zlib)),
    row(r#"zlib_decompress(data, from_format="base64", encoding="utf-8")"#, "The reverse.", (r#"zlib_decompress(zlib_compress("log"))"#, "log"), |call| decompress(call, Wrapper::Zlib)),
    refused("aes_encrypt|aes_decrypt(...)", UNSETTLED),
    refused("jwt_encoding|jwt_decoding(...)", UNSETTLED),
    refused("hashids_encoding|hashids_decoding(...)", UNSETTLED),
    refused("protobuf_decoding(...)", UNSETTLED),
];

fn from_base64<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let is_for_urls = call.choice(1, &[("RFC3548", false), ("RFC4648", true)])? && call.text(0)?.contains(['-', '_']);
    bytes::from_base64(call, if is_for_urls { &BASE64_URL } else { &BASE64 })
}

fn secure_hash<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    const HASHES: [(&str, Kernel); 5] = [
        ("SHA1", |call| digest::<Sha1>(call)),
        ("SHA224", |call| digest::<Sha224>(call)),
        ("SHA256", |call| digest::<Sha256>(call)),
        ("SHA384", |call| digest::<Sha384>(call)),
        ("SHA512", |call| digest::<Sha512>(call)),
    ];
    bytes::in_hex(call, call.choice(1, &HASHES)?)
}

const IS_HEX: [(&str, bool); 2] = [("base64", false), ("hex", true)];

fn compress<'a>(call: &mut Machine<'a>, wrapper: Wrapper) -> Answer<'a> {
    let level = u32::try_from(call.int(1)?).ok().filter(|level| *level <= 9).or_fault("a level is from 0 to 9")?;
    let packed = compression::pack(call, wrapper, &Codec::new(call, 3)?.encode(call.text(0)?)?, level)?;
    call.display(if call.choice(2, &IS_HEX)? { hex::encode(packed) } else { BASE64.encode(packed) })
}

fn decompress<'a>(call: &mut Machine<'a>, wrapper: Wrapper) -> Answer<'a> {
    let packed = if call.choice(1, &IS_HEX)? { hex::decode(call.bytes(0)?)? } else { BASE64.decode(call.bytes(0)?)? };
    let bytes = compression::unpack(call, wrapper, &packed)?;
    Codec::new(call, 2)?.decode(call, bytes)
}
