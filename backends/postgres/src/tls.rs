//! Checking the server's certificate as far as the URL asks, as `psql` does.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use sessionproof_core::{Error, ErrorKind, Result};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::{Certificate, TbsCertificate};

use crate::url::Trust;

type Checked<T = ()> = std::result::Result<T, rustls::Error>;

#[derive(Debug)]
struct Verifier {
    /// None if any certificate will do.
    roots: Option<RootCertStore>,
    /// The certificates of the user's file. The server may present one of these itself.
    named: Vec<CertificateDer<'static>>,
    checks_host: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

pub(crate) fn connector(trust: &Trust) -> Result<MakeRustlsConnect> {
    // Named here, because a program that links two providers has no default one.
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but builds in seconds")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let (roots, named, checks_host) = match trust {
        Trust::Anyone => (None, Vec::new(), false),
        Trust::System => (Some(rustls_native_certs::load_native_certs().certs), Vec::new(), true),
        Trust::File { path, checks_host } => {
            let named = read(path)?;
            (Some(named.clone()), named, *checks_host)
        }
    };
    let roots = roots.map(|certificates| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        roots
    });
    let algorithms = provider.signature_verification_algorithms;
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(Error::io)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier {
            roots,
            named,
            checks_host,
            algorithms,
        }))
        .with_no_client_auth();
    Ok(MakeRustlsConnect::new(config))
}

fn read(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let invalid = |reason| Error::new(ErrorKind::Invalid, format!("bad sslrootcert: {reason}"));
    let certificates: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|cause| invalid(cause.to_string()))?;
    if !certificates.iter().any(|it| parsed(it).is_ok()) {
        return Err(invalid("the file holds no PEM certificate".into()));
    }
    Ok(certificates)
}

/// Unlike the parser of rustls, this takes the certificates of version 1 that OpenSSL can make.
fn parsed(certificate: &CertificateDer) -> Checked<TbsCertificate> {
    Ok(Certificate::from_der(certificate).map_err(unreadable)?.tbs_certificate)
}

fn unreadable(_: x509_cert::der::Error) -> rustls::Error {
    CertificateError::BadEncoding.into()
}

fn check_dates(certificate: &TbsCertificate, now: UnixTime) -> Checked {
    let validity = certificate.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet.into())
    } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired.into())
    } else {
        Ok(())
    }
}

/// The recipe in PostgreSQL's manual puts the host in the common name alone.
fn has_only_common_name(certificate: &TbsCertificate, host: &ServerName) -> bool {
    let has_other_names =
        certificate.extensions.iter().flatten().any(|it| it.extn_id == SubjectAltName::OID);
    let mut subject = certificate.subject.0.iter().flat_map(|names| names.0.iter());
    let common_name = subject.find(|name| name.oid == COMMON_NAME);
    !has_other_names
        && common_name
            .is_some_and(|it| it.value.value().eq_ignore_ascii_case(host.to_str().as_bytes()))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Checked<ServerCertVerified> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let strictly_parsed = || ParsedCertificate::try_from(certificate);
        // A self-signed certificate is usually marked as an authority, which rustls lets no server be.
        if self.named.iter().any(|it| it[..] == certificate[..]) {
            check_dates(&parsed(certificate)?, now)?;
        } else {
            let (leaf, all) = (strictly_parsed()?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&leaf, roots, intermediates, now, all)?;
        }
        let trusts_common_name = !self.named.is_empty();
        if self.checks_host
            && !(trusts_common_name && has_only_common_name(&parsed(certificate)?, host))
        {
            verify_server_name(&strictly_parsed()?, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        rustls::crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        let key = parsed(certificate)?.subject_public_key_info.to_der().map_err(unreadable)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
