use clap::{Args, Subcommand};

use super::Outcome;
use super::arguments::Remote;
use super::output::{self, plain};
use crate::app::{IssuedToken, NewToken, RevokeToken};
use crate::domain::access::{Token, TokenRole};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Make a token and print it, this once
    Create {
        /// What the history will call it
        name: String,
        /// [default: team with --team, and otherwise read]
        #[arg(long, ignore_case = true)]
        role: Option<TokenRole>,
        /// A team that it acts for; may be repeated
        #[arg(long = "team", value_name = "TEAM", value_delimiter = ',')]
        teams: Vec<String>,
        /// A date, or a duration such as 90d [default: never]
        #[arg(long, value_name = "WHEN")]
        expires: Option<String>,
    },
    /// List tokens, without their secrets
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// End a token, and the sessions that were opened with it
    Revoke {
        /// The token's name
        name: String,
    },
}

pub fn run(arguments: Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let client = remote.client()?;
    match arguments.action {
        Action::Create { name, role, teams, expires } => {
            let role = role.unwrap_or(if teams.is_empty() { TokenRole::Read } else { TokenRole::Team });
            let request = NewToken { name, role, teams: teams.into_iter().collect(), expires };
            let IssuedToken { secret, token } = client.post(&["tokens"], &request)?;
            // Only the secret goes to standard output, for `$(…)` and `> file`.
            output::sentence(secret);
            let place = match role {
                TokenRole::Calendar | TokenRole::Badge => format!("Add it to a {role} link as `?token=…`"),
                _ => "Pass it in LASTREADER_TOKEN".to_owned(),
            };
            let (name, expires) = (plain(token.name), output::ago(token.expires_at));
            anstream::eprintln!(
                "Made `{name}`, with the role {role} (expires: {expires}). {place}; it is not shown again."
            );
        }
        Action::List { json } => {
            let tokens: Vec<Token> = client.get(&["tokens"], &())?;
            if json { output::json(&tokens)? } else { list(&tokens) }
        }
        Action::Revoke { name } => {
            let token: Token = client.post(&["tokens", "revoke"], &RevokeToken { name })?;
            output::sentence(format_args!("Revoked `{}`.", token.name));
            output::next("`lastreader token list` shows those that are left.");
        }
    }
    Ok(Outcome::Yes)
}

fn list(tokens: &[Token]) {
    if tokens.is_empty() {
        output::sentence("There are no tokens.");
    } else {
        let row = |token: &Token| {
            let (teams, expires) = (output::names(&token.teams), output::ago(token.expires_at));
            let state = token.ended(chrono::Utc::now()).unwrap_or("active").to_owned();
            [plain(&token.name), token.role.to_string(), teams, state, expires, plain(&token.created_by)]
        };
        output::table(["NAME", "ROLE", "TEAMS", "STATE", "EXPIRES", "MADE BY"], tokens.iter().map(row));
    }
    output::next("`lastreader token create NAME --role ROLE` makes one.");
}
