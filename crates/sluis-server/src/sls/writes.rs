//! PutLogs.

use sluis_hub::Action;
use sluis_io::blocking;
use sluis_log::Codec;
use sluis_log::group::PackedGroup;
use sluis_protocol::compression::Compression;
use sluis_protocol::header;

use crate::call::Call;
use crate::refusal::{Reply, invalid};

pub(super) async fn put_logs(call: Call) -> Reply {
    let name = call.logstore()?;
    call.hub.logstore_for(&call.who, Action::PostLogStoreLogs, &name)?;
    if call.query.get("processor").is_some() || header::text(&call.headers, header::MODE).is_some() {
        return Err(invalid("Sluis does not serve writes with a processor or with x-log-mode"));
    }
    let key = call.query.get("key").map(str::parse).transpose().map_err(invalid)?;
    let plain = Compression { codec: Codec::None, raw_size: call.body.len() };
    let (Compression { codec, raw_size }, limits) =
        (Compression::claimed_by(&call.headers)?.unwrap_or(plain), *call.hub.limits());
    let group = blocking(move || PackedGroup::check(codec, raw_size, call.body, &limits)).await?;
    Ok(call.hub.write(&call.who, &name, key, group, call.client).await?)
}
