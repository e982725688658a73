//! Reading a `postgres://` URL as libpq would. A setting that the driver would drop in silence is refused.

use std::env;
use std::path::{Path, PathBuf};

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

const ESCAPING: &str = "percent-encode any of @ / : ? # in the password";

const HONOURED: [&str; 12] = [
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
];

/// The driver's own parameters and spellings.
const DRIVERS_OWN: [&str; 6] =
    ["ssl-mode", "ssl-root-cert", "ssl-ca", "ssl-cert", "ssl-key", "statement-cache-capacity"];

/// The store has deadlines of its own, and always speaks UTF-8.
const NEEDLESS: [&str; 8] = [
    "connect_timeout",
    "tcp_user_timeout",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_count",
    "client_encoding",
    "fallback_application_name",
];

/// Settings of libpq that the driver lacks: the name, its variable, and the values that ask for no more than it does.
const LACKING: [(&str, &str, &[&str]); 13] = [
    ("channel_binding", "PGCHANNELBINDING", &["prefer", "disable"]),
    ("gssencmode", "PGGSSENCMODE", &["prefer", "disable"]),
    ("require_auth", "PGREQUIREAUTH", &[]),
    ("requirepeer", "PGREQUIREPEER", &[]),
    ("requiressl", "PGREQUIRESSL", &["0"]),
    ("service", "PGSERVICE", &[]),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("sslcertmode", "PGSSLCERTMODE", &["allow"]),
    ("sslcrl", "PGSSLCRL", &[]),
    ("sslcrldir", "PGSSLCRLDIR", &[]),
    ("sslnegotiation", "PGSSLNEGOTIATION", &["postgres"]),
    ("sslsni", "PGSSLSNI", &["1"]),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", &["any", "read-write", "primary"]),
];

#[derive(Clone)]
pub(super) struct PostgresUrl {
    pub options: PgConnectOptions,
    /// Without credentials.
    pub description: String,
    /// The file of the only authorities that may sign the server's certificate.
    pub authorities: Option<PathBuf>,
}

impl PostgresUrl {
    /// An error never quotes what could be a part of the password.
    pub fn parse(store: &str) -> Result<Self, String> {
        let url = Url::parse(store).map_err(|error| format!("{error}; {ESCAPING}"))?;
        if url.path().contains('@') || url.fragment().is_some() || url.query_pairs().any(|(key, _)| key.contains('@')) {
            return Err(format!("it has an @ or # after its host; {ESCAPING}"));
        }
        if url.path().contains('=') {
            return Err("it has an = in the database's name; parameters go after a ?".into());
        }
        check_parameters(&url)?;
        let (mode, authorities) = verification(&url)?;
        for (names, variable) in [(["sslcert", "ssl-cert"], "PGSSLCERT"), (["sslkey", "ssl-key"], "PGSSLKEY")] {
            // The driver also takes the contents in place of a file's name.
            let file = setting(&url, &names, variable).filter(|file| !file.contains("-----BEGIN"));
            file.map_or(Ok(()), |file| check_file(names[0], Path::new(&file)))?;
        }
        // PgBouncer refuses a client that sets `extra_float_digits`, and the store has no floats.
        let options = PgConnectOptions::from_url(&url).map_err(|error| error.to_string())?.extra_float_digits(None);
        let options = match &authorities {
            Some(file) => options.ssl_root_cert(file),
            // This clears a value such as `system`, which the driver would take for a file.
            None => options.ssl_root_cert_from_pem(Vec::new()),
        };
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let description = format!("postgres://{}{port}{}", url.host_str().unwrap_or_default(), url.path());
        Ok(Self { options: options.ssl_mode(mode), description, authorities })
    }

    /// A process has one set of authorities, so it cannot check two servers against different ones.
    pub fn can_be_used_beside(&self, other: &Self) -> bool {
        let checks = |url: &Self| matches!(url.options.get_ssl_mode(), PgSslMode::VerifyCa | PgSslMode::VerifyFull);
        !(checks(self) && checks(other)) || self.authorities == other.authorities
    }
}

/// The URL's value, or else the variable's. An empty one counts as none.
fn setting(url: &Url, names: &[&str], variable: &str) -> Option<String> {
    let given = url.query_pairs().filter(|(key, _)| names.contains(&&**key)).last();
    given.map(|(_, value)| value.into_owned()).or_else(|| env::var(variable).ok()).filter(|value| !value.is_empty())
}

fn check_parameters(url: &Url) -> Result<(), String> {
    let is_known = |key: &str| {
        HONOURED.contains(&key)
            || DRIVERS_OWN.contains(&key)
            || NEEDLESS.contains(&key)
            || LACKING.iter().any(|(name, ..)| *name == key)
            || key.starts_with("options[")
    };
    if let Some((key, _)) = url.query_pairs().find(|(key, _)| !is_known(key)) {
        // An & in `password=` makes a parameter of the password's end.
        let has_password = url.query_pairs().any(|(key, _)| key == "password");
        let named = if has_password { "a parameter".into() } else { format!("the parameter {key:?}") };
        return Err(format!("{named} is not supported; those that are: {}", HONOURED.join(", ")));
    }
    for (name, variable, holding) in LACKING {
        if setting(url, &[name], variable).is_some_and(|value| !holding.contains(&&*value)) {
            return Err(format!(
                "this value of {name} (or {variable}) cannot be honoured; remove it. \
                 To be sure of the server, use sslmode=verify-full"
            ));
        }
    }
    Ok(())
}

/// The mode that does what libpq does, and the file of authorities if the mode uses one.
fn verification(url: &Url) -> Result<(PgSslMode, Option<PathBuf>), String> {
    let mode = setting(url, &["sslmode", "ssl-mode"], "PGSSLMODE").map(|mode| mode.parse::<PgSslMode>());
    let mode = mode.transpose().map_err(|_| {
        "sslmode (or PGSSLMODE) must be disable, allow, prefer, require, verify-ca or verify-full".to_owned()
    })?;
    let named = setting(url, &["sslrootcert", "ssl-root-cert", "ssl-ca"], "PGSSLROOTCERT");
    if named.as_deref() == Some("system") {
        return match mode {
            None | Some(PgSslMode::VerifyFull) => Ok((PgSslMode::VerifyFull, None)),
            Some(_) => Err("sslrootcert=system needs sslmode=verify-full".into()),
        };
    }
    let usual = |name| env::home_dir().map(|home| home.join(".postgresql").join(name)).filter(|file| file.exists());
    match (mode.unwrap_or_default(), named.map(PathBuf::from).or_else(|| usual("root.crt"))) {
        (mode @ (PgSslMode::Require | PgSslMode::VerifyCa | PgSslMode::VerifyFull), Some(file)) => {
            check_file("sslrootcert", &file)?;
            if let Some(list) = usual("root.crl") {
                return Err(format!("the revocation list {list:?} cannot be honoured; move it away"));
            }
            Ok((if matches!(mode, PgSslMode::Require) { PgSslMode::VerifyCa } else { mode }, Some(file)))
        }
        // Anybody can get a certificate from a public authority, for a name of their own.
        (PgSslMode::VerifyCa, None) => Err("sslmode=verify-ca needs sslrootcert; or use verify-full".into()),
        (mode, _) => Ok((mode, None)),
    }
}

fn check_file(setting: &str, file: &Path) -> Result<(), String> {
    // Past an = or a line break, it may be a password after a mistyped & or a key's contents.
    let name = file.to_string_lossy();
    let name = name.split(['=', '\n']).next().unwrap_or_default();
    std::fs::read(file).map(drop).map_err(|error| format!("cannot read the {setting} file {name:?}: {error}"))
}

/// Whether the file stands in for the system's authorities. The driver always trusts those too, and these variables
/// are the only way to change which they are.
pub fn replaces_system_authorities(file: &Path) -> bool {
    env::var_os("SSL_CERT_FILE").is_some_and(|trusted| trusted == file)
        && env::var_os("SSL_CERT_DIR").is_none_or(|folders| folders.is_empty())
}
