//! SMTP.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{Mailbox, MultiPart};
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Certificate, Tls, TlsParameters, TlsParametersBuilder};
use lettre::{Message, SmtpTransport, Transport};
use percent_encoding::percent_decode_str;
use url::Url;

use super::Rendering;
use crate::config::{Settings, read_text, stays_on_machine};
use crate::domain::alert::delivery::{Delivery, Setback};
use crate::domain::words;

/// For connecting, and for each answer.
const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Mailer {
    transport: SmtpTransport,
    from: Mailbox,
    /// To strike from errors, which quote the server.
    password: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Security {
    FromTheStart,
    StartTls,
    /// On loopback: encrypted if the server offers it, with any certificate.
    IfOffered,
    None,
}

impl Security {
    fn of(url: &Url, has_password: bool) -> anyhow::Result<Self> {
        let local = stays_on_machine(url);
        let security = match (url.scheme(), url.query()) {
            ("smtps", None) => Self::FromTheStart,
            ("smtp", None) if local => Self::IfOffered,
            ("smtp", None | Some("tls=required")) => Self::StartTls,
            ("smtp", Some("tls=none")) => Self::None,
            _ => bail!("must start with smtp:// or smtps://, and only smtp:// takes ?tls=required or ?tls=none"),
        };
        ensure!(
            security != Self::None || local || !has_password,
            "?tls=none would send the password to another machine unencrypted"
        );
        Ok(security)
    }

    fn usual_port(self) -> u16 {
        match self {
            Self::FromTheStart => 465,
            Self::StartTls => 587,
            Self::IfOffered | Self::None => 25,
        }
    }
}

impl Mailer {
    /// Missing where no mail server is set. Nothing is connected to yet.
    pub fn new(settings: &Settings) -> anyhow::Result<Option<Self>> {
        let email = &settings.email;
        let Some(url) = &email.url else { return Ok(None) };
        // An unencoded `/` or `#` in a password makes the user name read as the host.
        let url = Url::parse(url.expose().trim()).ok();
        let url = url.filter(|url| url.has_host() && url.path().len() <= 1 && url.fragment().is_none()).context(
            "email.url: must look like smtp://user@host:587; a password with signs in it belongs in email.password",
        )?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let password = email.password.as_ref().map(|own| own.expose().to_owned()).or(url.password().map(decoded));
        let user = decoded(url.username());
        ensure!(
            user.is_empty() == password.is_none(),
            "email.url: a user name and a password go together, as in smtp://user@host with email.password"
        );
        let security = Security::of(&url, password.is_some()).context("email.url")?;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let mut parameters = TlsParameters::builder(host.to_owned());
        if let Some(file) = &email.ca_file {
            parameters = trusting(parameters, &settings.folder.join(file)).context("email.ca_file")?;
        }
        let tls = match security {
            Security::FromTheStart => Tls::Wrapper(parameters.build()?),
            Security::StartTls => Tls::Required(parameters.build()?),
            Security::IfOffered => Tls::Opportunistic(parameters.dangerous_accept_invalid_certs(true).build()?),
            Security::None => Tls::None,
        };
        let port = url.port().unwrap_or(security.usual_port());
        let mut transport = SmtpTransport::builder_dangerous(host).port(port).tls(tls).timeout(Some(TIMEOUT));
        if let Some(password) = &password {
            transport = transport.credentials(Credentials::new(user, password.clone()));
        }
        let from = match &email.from {
            Some(from) => from.0.clone(),
            None if stays_on_machine(&url) => "lastreader <lastreader@localhost>".parse()?,
            None => bail!("email.from: is needed, such as \"lastreader <lastreader@example.com>\""),
        };
        Ok(Some(Self { transport: transport.build(), from, password: password.filter(|own| !own.is_empty()) }))
    }

    pub fn send(&self, delivery: &Delivery, to: &Mailbox, rendering: &Rendering) -> Result<(), Setback> {
        let message = self.message(delivery, to, rendering);
        let message = message.map_err(|error| Setback::Refused(format!("the mail could not be written: {error}")))?;
        self.transport.send(&message).map(drop).map_err(|error| {
            let text = error.to_string();
            let text = self.password.as_ref().map(|password| text.replace(password, "(secret)")).unwrap_or(text);
            let text = words::shortened(&words::one_line(text), 300);
            match error.status().map(u16::from) {
                Some(code) if is_final(code, &text) => Setback::Refused(format!("the mail server refused it: {text}")),
                Some(_) => Setback::Passing(format!("the mail server answered: {text}")),
                None => Setback::Passing(format!("cannot talk to the mail server: {text}")),
            }
        })
    }

    fn message(&self, delivery: &Delivery, to: &Mailbox, rendering: &Rendering) -> anyhow::Result<Message> {
        // RFC 3834: out-of-office replies are not sent to such mail.
        let automatic = HeaderValue::new(HeaderName::new_from_ascii_str("Auto-Submitted"), "auto-generated".to_owned());
        let message = Message::builder()
            .message_id(Some(format!("<{}@{}>", delivery.id, self.from.email.domain())))
            .date(delivery.created_at.into())
            .from(self.from.clone())
            .to(to.clone())
            .subject(rendering.subject())
            .raw_header(automatic);
        Ok(message.multipart(MultiPart::alternative_plain_html(rendering.text()?, rendering.html()?))?)
    }
}

/// Whether an answer is about the recipient or the message, and not the server or our account.
///
/// Servers also use these codes for a relay that is shut, a spent quota or a sender that they do not know. The
/// enhanced status (RFC 3463) tells those apart: routing, policy, and the sender's address.
fn is_final(code: u16, answer: &str) -> bool {
    let is_ours =
        |word: &str| word.starts_with("5.4.") || word.starts_with("5.7.") || matches!(word, "5.1.7" | "5.1.8");
    (550..=553).contains(&code) && !answer.split_whitespace().any(is_ours)
}

fn trusting(parameters: TlsParametersBuilder, file: &Path) -> anyhow::Result<TlsParametersBuilder> {
    const END: &str = "-----END CERTIFICATE-----";
    let text = read_text(file)?;
    ensure!(text.contains(END), "{} holds no PEM certificate", file.display());
    // lettre reads one certificate at a time.
    text.split_inclusive(END).filter(|pem| pem.ends_with(END)).try_fold(parameters, |parameters, pem| {
        let certificate = Certificate::from_pem(pem.as_bytes());
        let certificate = certificate.map_err(|_| anyhow!("{} holds a damaged certificate", file.display()))?;
        Ok(parameters.add_root_certificate(certificate))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_never_leaves_the_machine_unencrypted() {
        let of = |url: &str, has_password| Security::of(&url.parse().unwrap(), has_password).ok();
        for host in ["mail.example", "10.0.0.1", "localhost.example", "mail.localhost", "127.0.0.1.example"] {
            assert_eq!(of(&format!("smtp://{host}"), false), Some(Security::StartTls));
            assert_eq!(of(&format!("smtps://{host}"), true), Some(Security::FromTheStart));
            assert_eq!(of(&format!("smtp://{host}?tls=none"), false), Some(Security::None));
            assert_eq!(of(&format!("smtp://{host}?tls=none"), true), None);
            assert_eq!(of(&format!("smtp://{host}?tls=opportunistic"), true), None);
        }
        for host in ["localhost", "127.0.0.1", "[::1]"] {
            assert_eq!(of(&format!("smtp://{host}:1025"), true), Some(Security::IfOffered));
        }
    }

    #[test]
    fn a_shut_relay_or_a_spent_quota_loses_no_letter() {
        for answer in ["5.7.54 Unable to relay", "5.4.5 Daily sending limit exceeded", "5.1.8 Bad sender"] {
            assert!(!is_final(550, &format!("permanent error (550): {answer}")), "{answer}");
        }
        assert!(is_final(550, "permanent error (550): 5.1.1 No such user"));
        assert!(!is_final(535, "permanent error (535): Authentication failed"));
    }

    #[test]
    fn mistakes_name_the_setting_and_not_the_password() {
        for (settings, cause) in [
            ("url = 'smtp://me:12/hunter2@mail.example'", "belongs in email.password"),
            ("url = 'smtp://me:hunter2#@mail.example'", "belongs in email.password"),
            ("url = 'https://me:hunter2@mail.example'", "smtp:// or smtps://"),
            ("url = 'smtp://mail.example'\npassword = 'hunter2'", "go together"),
            ("url = 'smtp://me:hunter2@mail.example'", "email.from"),
            ("url = 'smtp://localhost'\nca_file = 'Cargo.toml'", "holds no PEM certificate"),
        ] {
            let settings = Settings::parse(&format!("[email]\n{settings}")).unwrap();
            let error = format!("{:#}", Mailer::new(&settings).err().unwrap());
            assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
        }
    }
}
