//! OpenID Connect's authorization code flow, with state, a nonce and PKCE.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim, CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm, CoreProviderMetadata,
};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet,
    HttpRequest, HttpResponse, IdToken, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, RequestTokenError, Scope, TokenResponse, UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use crate::config::{Oidc, Settings, client_for_secrets, is_confidential};
use crate::domain::access::Person;
use crate::domain::words;

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// Providers name the claim for groups as they like, so all are kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct OtherClaims {
    #[serde(flatten)]
    claims: Map<String, Value>,
}

impl openidconnect::AdditionalClaims for OtherClaims {}

/// What a browser must bring back from the provider for its code to count.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    nonce: String,
    verifier: String,
    pub next: String,
}

pub struct Provider<'a> {
    settings: &'a Oidc,
    client: Client,
    algorithms: Vec<CoreJwsSigningAlgorithm>,
}

impl<'a> Provider<'a> {
    /// Asked anew for each sign-in, so its keys may change, and it may be down when lastreader starts.
    pub fn discover(all: &'a Settings) -> anyhow::Result<Self> {
        let (settings, public_url) = all.oidc.as_ref().zip(all.public_url.as_ref()).context("[oidc] is not set")?;
        let metadata = CoreProviderMetadata::discover(&IssuerUrl::new(settings.issuer.clone())?, &send)?;
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = methods.is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let mut algorithms = metadata.id_token_signing_alg_values_supported().clone();
        algorithms.retain(|algorithm| *algorithm != CoreJwsSigningAlgorithm::None);
        let secret = settings.client_secret.as_ref().map(|secret| ClientSecret::new(secret.expose().to_owned()));
        let client = CoreClient::from_provider_metadata(metadata, ClientId::new(settings.client_id.clone()), secret)
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
            .set_redirect_uri(RedirectUrl::from_url(public_url.join("/sign-in/callback")?));
        Ok(Self { settings, client, algorithms })
    }

    /// Where to send the browser.
    pub fn begin(&self, next: String) -> (Url, Attempt) {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state, nonce) = self
            .client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(self.settings.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new))
            .set_pkce_challenge(challenge)
            .url();
        (
            url,
            Attempt {
                state: state.into_secret(),
                nonce: nonce.secret().clone(),
                verifier: verifier.into_secret(),
                next,
            },
        )
    }

    pub fn finish(&self, attempt: Attempt, code: String) -> anyhow::Result<Person> {
        let exchange = self.client.exchange_code(AuthorizationCode::new(code))?;
        let tokens =
            exchange.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier)).request(&send).map_err(|error| {
                match error {
                    // The description is left out, since it may quote the request.
                    RequestTokenError::ServerResponse(refusal) => anyhow::anyhow!("it answered `{}`", refusal.error()),
                    other => other.into(),
                }
            })?;
        let id_token: IdToken<
            OtherClaims,
            CoreGenderClaim,
            CoreJweContentEncryptionAlgorithm,
            CoreJwsSigningAlgorithm,
        > = tokens.id_token().context("it sent no ID token")?.to_string().parse()?;
        let verifier = self.client.id_token_verifier().set_allowed_algs(self.algorithms.clone());
        let verified = id_token.claims(&verifier, &Nonce::new(attempt.nonce))?;
        let mut claims: Map<String, Value> = serde_json::from_value(serde_json::to_value(verified)?)?;
        // Some providers keep all but the subject out of the ID token.
        if groups(&claims, &self.settings.groups_claim).is_none()
            && let Ok(request) = self.client.user_info(tokens.access_token().clone(), Some(verified.subject().clone()))
        {
            let more: UserInfoClaims<OtherClaims, CoreGenderClaim> = request.request(&send)?;
            claims.extend(serde_json::from_value::<Map<_, _>>(serde_json::to_value(more)?)?);
        }
        Ok(Person {
            issuer: self.settings.issuer.clone(),
            name: name(&claims).context("it gave no name")?,
            groups: groups(&claims, &self.settings.groups_claim).unwrap_or_default(),
        })
    }
}

fn send(request: HttpRequest) -> std::io::Result<HttpResponse> {
    let exchange = || -> anyhow::Result<HttpResponse> {
        let request = reqwest::blocking::Request::try_from(request)?;
        ensure!(is_confidential(request.url()), "{} is not an https:// address", request.url());
        let answer = client_for_secrets(request.url())?.execute(request)?;
        let mut response = HttpResponse::default();
        (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
        *response.body_mut() = answer.bytes()?.into();
        Ok(response)
    };
    exchange().map_err(|error| std::io::Error::other(error.root_cause().to_string()))
}

fn name(claims: &Map<String, Value>) -> Option<String> {
    let is_doubted = |claim: &str| claim == "email" && claims.get("email_verified") == Some(&Value::Bool(false));
    let given = ["email", "preferred_username", "sub"].into_iter().filter(|claim| !is_doubted(claim));
    let mut names = given.filter_map(|claim| claims.get(claim)?.as_str());
    names.find(|name| words::check_name("name", name).is_ok()).map(str::to_owned)
}

/// `claim` is a name, or a path such as `realm_access.roles`. It holds one group or a list.
fn groups(claims: &Map<String, Value>, claim: &str) -> Option<BTreeSet<String>> {
    // People may type any address into their profile.
    if claim == "email" && claims.get("email_verified") != Some(&Value::Bool(true)) {
        return None;
    }
    let mut path = claim.split('.');
    let value = claims.get(claim).or_else(|| {
        let outer = claims.get(path.next()?)?;
        path.try_fold(outer, |value, key| value.get(key))
    })?;
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    Some(items.iter().filter_map(Value::as_str).map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_are_read_as_providers_spell_them() {
        let mut claims: Map<String, Value> = serde_json::from_str(
            r#"{"sub": "7", "email": "a@example.com", "email_verified": false, "hd": "example.com",
                "realm_access": {"roles": ["a", 1, "b"]}, "https://example.com/groups": ["c"]}"#,
        )
        .unwrap();
        let found = |claims: &_, claim| groups(claims, claim).map(words::list);
        let all = ["realm_access.roles", "https://example.com/groups", "hd", "groups", "email"];
        assert_eq!(all.map(|claim| found(&claims, claim).unwrap_or_default()), ["a and b", "c", "example.com", "", ""]);
        assert_eq!(name(&claims).unwrap(), "7");
        claims["email_verified"] = true.into();
        assert_eq!([name(&claims).unwrap(), found(&claims, "email").unwrap()], ["a@example.com"; 2]);
    }
}
