//! MongoDB, through its wire protocol. Its packages hold no client program.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::{RowCounts, bson};

const OP_MSG: u32 = 2013;
const NOT_YET_INITIALISED: i64 = 94;
const NOT_A_MEMBER: i64 = 93;

/// Whether it is the primary of its replica set. If it is in none, this makes it the only member:
/// transactions need a set, and the set of an earlier start knows it by another port.
pub fn takes_writes(address: SocketAddr, password: &str) -> io::Result<bool> {
    let mut client = Client::connect(address)?;
    let hello = client.ask("admin", "isMaster", json!({"isMaster": 1}))?;
    if hello["setName"].is_null() {
        client.log_in(password)?;
        let set = json!({"_id": "sessionproof", "version": 1, "members": [{"_id": 0, "host": address.to_string()}]});
        let status = client.answer("admin", "replSetGetStatus", json!({"replSetGetStatus": 1}))?;
        match status["code"].as_i64() {
            Some(NOT_YET_INITIALISED) => {
                client.ask("admin", "replSetInitiate", json!({"replSetInitiate": set}))?
            }
            Some(NOT_A_MEMBER) => client.ask(
                "admin",
                "replSetReconfig",
                json!({"replSetReconfig": set, "force": true}),
            )?,
            _ => status,
        };
    }
    Ok(hello["ismaster"] == true)
}

pub fn count_rows(address: SocketAddr, password: &str) -> io::Result<RowCounts> {
    let names = |list: &Json| -> Vec<String> {
        let items = list.as_array().into_iter().flatten();
        items.filter_map(|it| Some(it["name"].as_str()?.to_owned())).collect()
    };
    let (mut client, mut counts) = (Client::connect(address)?, RowCounts::new());
    client.log_in(password)?;
    let databases = client.ask("admin", "listDatabases", json!({"listDatabases": 1}))?;
    for database in names(&databases["databases"])
        .iter()
        .filter(|it| !["admin", "config", "local"].contains(&it.as_str()))
    {
        let listed = client.ask(
            database,
            "listCollections",
            json!({"listCollections": 1, "nameOnly": true}),
        )?;
        for name in names(&listed["cursor"]["firstBatch"]) {
            let rows = client.ask(database, "count", json!({"count": name}))?["n"].as_u64();
            *counts.entry(format!("the collection {name}")).or_default() += rows.unwrap_or(0);
        }
    }
    Ok(counts)
}

struct Client(TcpStream);

impl Client {
    fn connect(address: SocketAddr) -> io::Result<Self> {
        let link = TcpStream::connect(address)?;
        link.set_read_timeout(Some(Duration::from_secs(10)))?;
        Ok(Self(link))
    }

    /// A command that has to succeed. `name` is the one of its fields that comes first.
    fn ask(&mut self, database: &str, name: &str, command: Json) -> io::Result<Json> {
        let answer = self.answer(database, name, command)?;
        if answer["ok"] == 1 {
            Ok(answer)
        } else {
            Err(io::Error::other(answer["errmsg"].to_string()))
        }
    }

    fn answer(&mut self, database: &str, name: &str, mut command: Json) -> io::Result<Json> {
        command["$db"] = database.into();
        let mut fields =
            Vec::from_iter(command.as_object().into_iter().flatten().map(|(key, it)| (&**key, it)));
        fields.sort_by_key(|(key, _)| *key != name);
        let body = bson::encode(fields);
        // The length, two request ids, the kind of message and its flags. The zero starts its one section.
        let header = [body.len() as u32 + 21, 0, 0, OP_MSG, 0].map(u32::to_le_bytes).concat();
        self.0.write_all(&[&header[..], &[0], &body].concat())?;
        let (mut length, mut reply) = ([0; 4], Vec::new());
        self.0.read_exact(&mut length)?;
        (&self.0)
            .take(u32::from_le_bytes(length).saturating_sub(4).into())
            .read_to_end(&mut reply)?;
        let answer = reply.get(17..).and_then(|mut it| bson::decode(&mut it));
        Ok(answer.ok_or(io::ErrorKind::InvalidData)?.into())
    }

    /// SCRAM-SHA-256 (RFC 7677), as the key file's own account.
    fn log_in(&mut self, password: &str) -> io::Result<()> {
        let first = format!("n=__system,r={:032x}", fastrand::u128(..));
        let start = json!({"saslStart": 1, "mechanism": "SCRAM-SHA-256", "payload": format!("n,,{first}"), "options": {"skipEmptyExchange": true}});
        let started = self.ask("local", "saslStart", start)?;
        let challenge = started["payload"].as_str().unwrap_or_default();
        let part =
            |name| challenge.split(',').find_map(|it| it.strip_prefix(name)).unwrap_or_default();
        let salt = BASE64_STANDARD.decode(part("s=")).map_err(io::Error::other)?;
        let salted = pbkdf2(password, &salt, part("i=").parse().map_err(io::Error::other)?);
        let (key, last) = (hmac(&salted, b"Client Key"), format!("c=biws,r={}", part("r=")));
        let signature =
            hmac(&Sha256::digest(key), format!("{first},{challenge},{last}").as_bytes());
        let payload = format!("{last},p={}", BASE64_STANDARD.encode(xor(key, signature)));
        let proof = json!({"saslContinue": 1, "conversationId": started["conversationId"], "payload": payload});
        self.ask("local", "saslContinue", proof).map(drop)
    }
}

fn hmac(key: &[u8], message: &[u8]) -> [u8; 32] {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(message).finalize().into_bytes().into()
}

fn pbkdf2(password: &str, salt: &[u8], rounds: usize) -> [u8; 32] {
    let first = hmac(password.as_bytes(), &[salt, &1_u32.to_be_bytes()].concat());
    let blocks = std::iter::successors(Some(first), |it| Some(hmac(password.as_bytes(), it)));
    blocks.take(rounds).fold([0; 32], xor)
}

fn xor(one: [u8; 32], other: [u8; 32]) -> [u8; 32] {
    std::array::from_fn(|at| one[at] ^ other[at])
}
