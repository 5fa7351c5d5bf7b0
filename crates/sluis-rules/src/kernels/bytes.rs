//! Hashes and encodings of bytes.

use base64::Engine;
use base64::alphabet::{self, Alphabet};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use hmac::digest::Digest;
use hmac::digest::core_api::BlockSizeUser;
use hmac::{Mac, SimpleHmac};

use crate::engine::{Answer, Kernel, Machine, Value};

/// It writes padding, and reads text with or without.
const fn base64(alphabet: &Alphabet) -> GeneralPurpose {
    GeneralPurpose::new(alphabet, GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent))
}

pub(crate) static BASE64: GeneralPurpose = base64(&alphabet::STANDARD);
pub(crate) static BASE64_URL: GeneralPurpose = base64(&alphabet::URL_SAFE);

/// `(bytes)`
pub(crate) fn to_base64<'a>(call: &mut Machine<'a>, engine: &GeneralPurpose) -> Answer<'a> {
    call.display(base64::display::Base64Display::new(call.bytes(0)?, engine))
}

/// `(text)`
pub(crate) fn from_base64<'a>(call: &mut Machine<'a>, engine: &GeneralPurpose) -> Answer<'a> {
    call.make_bytes(engine.decode(call.bytes(0)?)?)
}

/// `(bytes)`
pub(crate) fn digest<'a, Hash: Digest>(call: &mut Machine<'a>) -> Answer<'a> {
    call.make_bytes(Hash::digest(call.bytes(0)?))
}

/// The bytes that another kernel gives, in lower-case hex.
pub(crate) fn in_hex<'a>(call: &mut Machine<'a>, kernel: Kernel) -> Answer<'a> {
    let Value::Bytes(bytes) = kernel(call)? else { return Ok(Value::Null) };
    call.display(hex::encode(bytes))
}

/// `(bytes, key)`
pub(crate) fn hmac<'a, Hash: Digest + BlockSizeUser>(call: &mut Machine<'a>) -> Answer<'a> {
    let keyed = <SimpleHmac<Hash> as Mac>::new_from_slice(call.bytes(1)?)?;
    call.make_bytes(keyed.chain_update(call.bytes(0)?).finalize().into_bytes())
}
