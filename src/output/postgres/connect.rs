//! Reaching a server as libpq would: a URL, then the `PG*` variables. No message here repeats the URL.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use postgres::{Client, Config};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::explained;
use crate::error::{Error, Result, refuse};

const SETTINGS: &[(&str, &str)] = &[
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
];
const DEFAULTS: [(&str, &str); 4] =
    [("host", "localhost"), ("application_name", "skewbench"), ("connect_timeout", "20"), ("sslmode", "prefer")];

type Settings = HashMap<String, String>;

pub fn connect(url: &str) -> Result<Client> {
    let mut settings: Settings = DEFAULTS.map(|(name, value)| (name.into(), value.into())).into();
    let inherited =
        SETTINGS.iter().filter_map(|(name, variable)| Some(((*name).to_owned(), std::env::var(variable).ok()?)));
    settings.extend(inherited.chain(parse(url)?).filter(|(_, value)| !value.is_empty()));
    let (mode, roots) = (settings.remove("sslmode").unwrap_or_default(), settings.remove("sslrootcert"));
    let (negotiated, trust) = match mode.as_str() {
        "disable" => ("disable", None),
        "allow" | "prefer" => ("prefer", None),
        "require" if roots.is_none() => ("require", None),
        "require" | "verify-ca" | "verify-full" => ("require", Some(trusted(roots.as_deref())?)),
        _ => refuse!("sslmode must be disable, prefer, require, verify-ca or verify-full"),
    };
    settings.insert("sslmode".into(), negotiated.into());
    let quoted =
        |(name, value): (&String, &String)| format!("{name}='{}'", value.replace('\\', "\\\\").replace('\'', "\\'"));
    let config: Config =
        settings.iter().map(quoted).join(" ").parse().map_err(|cause| Error::Input(explained(&cause)))?;

    // The system's authorities sign for anyone, so under them only the name shows whose server it is.
    let checks_name = mode == "verify-full" || roots.is_none_or(|roots| roots == "system");
    let tls = tls(trust, checks_name).map_err(|cause| Error::Failed(format!("cannot set up TLS: {cause}")))?;
    config
        .connect(tokio_postgres_rustls::MakeRustlsConnect::new(tls))
        .map_err(|cause| Error::Failed(format!("cannot connect to PostgreSQL: {}", explained(&cause))))
}

/// `postgres://user:password@host:port/database?name=value`, where every part may be absent. The library's own
/// reader cannot tell an absent port from 5432, and knows no `verify-full`.
fn parse(url: &str) -> Result<Settings> {
    let Some(rest) = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://")) else {
        refuse!("--to takes a URL such as postgres://user@host/database")
    };
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (login, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (host, port) = address.rsplit_once(':').filter(|_| !address.ends_with(']')).unwrap_or((address, ""));
    let further =
        query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let parts = [
        ("user", user),
        ("password", password),
        ("host", host.trim_matches(['[', ']'])),
        ("port", port),
        ("dbname", database),
    ];
    let is_known = |(name, _): (&str, &str)| SETTINGS.iter().any(|(known, _)| *known == name);
    if database.contains('@') || !port.bytes().all(|byte| byte.is_ascii_digit()) || !further.clone().all(is_known) {
        refuse!(
            "--to is not a sound URL. Write `/`, `?` and `@` in a password as %2F, %3F and %40, or use PGPASSWORD; after `?` it may set {}",
            SETTINGS.iter().map(|(name, _)| name).join(", ")
        );
    }
    let decoded = |(name, value): (&str, &str)| {
        (name.to_owned(), percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned())
    };
    Ok(parts.into_iter().chain(further).map(decoded).collect())
}

fn trusted(file: Option<&str>) -> Result<RootCertStore> {
    let certificates = match file.filter(|file| *file != "system") {
        Some(file) => CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .map_err(|cause| Error::reading(file.as_ref(), cause))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    if roots.add_parsable_certificates(certificates).0 == 0 {
        refuse!("there is no certificate to trust; name a PEM file in sslrootcert or PGSSLROOTCERT");
    }
    Ok(roots)
}

fn tls(roots: Option<RootCertStore>, checks_name: bool) -> Result<ClientConfig, Box<dyn std::error::Error>> {
    #[expect(deprecated, reason = "it lacks only post-quantum key exchange, and the other provider is a long C build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let chain = roots.map(|roots| WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build());
    let verifier = Verifier { chain: chain.transpose()?, checks_name, provider: provider.clone() };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

/// libpq's modes: `require` only encrypts, `verify-ca` checks the chain, and `verify-full` the name too.
#[derive(Debug)]
struct Verifier {
    chain: Option<Arc<WebPkiServerVerifier>>,
    checks_name: bool,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        above: &[CertificateDer],
        name: &ServerName,
        stapled: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.chain.as_ref().map(|chain| chain.verify_server_cert(own, above, name, stapled, now)) {
            Some(Err(rustls::Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            ))) if !self.checks_name => Ok(ServerCertVerified::assertion()),
            verdict => verdict.unwrap_or(Ok(ServerCertVerified::assertion())),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, own, signed, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, own, signed, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_url_gives_only_the_parts_that_it_has() {
        let settings = parse("postgresql://ann:p%40ss@[::1]/shop?sslmode=verify-full").unwrap();
        let parts = ["user", "password", "host", "port", "dbname", "sslmode"].map(|name| settings[name].as_str());
        assert_eq!(parts, ["ann", "p@ss", "::1", "", "shop", "verify-full"]);
    }

    #[test]
    fn an_unsound_url_is_refused_without_being_repeated() {
        for url in ["postgres://ann:hunter2/x@host/db", "postgres://ann:hunter2?x@host/db", "mysql://ann:hunter2@host"]
        {
            assert!(!parse(url).unwrap_err().to_string().contains("hunter2"));
        }
    }
}
