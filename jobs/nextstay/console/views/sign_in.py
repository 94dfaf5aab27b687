"""Signing in: by the link that is printed at start or, for a team, through OpenID Connect."""

import logging
import os
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import Blueprint, Flask, abort, current_app, redirect, render_template, request, url_for
from joserfc.errors import JoseError
from requests import RequestException

from nextstay.console import access
from nextstay.console.access import Person, Role, open_to
from nextstay.console.site import site
from nextstay.errors import NextstayError
from nextstay.settings.console import ConsoleSettings

log = logging.getLogger(__name__)
pages = Blueprint("sign_in", __name__)

_PROVIDER_ERRORS = (AuthlibBaseError, JoseError, RequestException)


def register_provider(app: Flask, team: ConsoleSettings) -> None:
    if not (secret := os.environ.get(team.client_secret_env)):
        raise NextstayError(f"The variable {team.client_secret_env} is not set. Put the client's secret in it.")
    app.extensions["provider"] = OAuth(app).register(
        "provider",
        client_id=team.client_id,
        client_secret=secret,
        server_metadata_url=f"{team.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email", "code_challenge_method": "S256", "default_timeout": 10},
    )


@pages.get("/sign-in")
@open_to("anyone")
def start() -> Any:
    if team_url := site().team.url:
        try:
            return current_app.extensions["provider"].authorize_redirect(team_url + url_for(".finish"))
        except _PROVIDER_ERRORS as error:
            return _provider_failed(error)
    if not access.is_same_secret(request.args.get("key", ""), current_app.config["LINK_KEY"]):
        return _refuse("This link is not valid. The console prints a new one each time it starts.")
    access.sign_in(Person("Local user", "marketer"))
    return redirect(url_for("home.overview"))


@pages.get("/sign-in/callback")
@open_to("anyone")
def finish() -> Any:
    if not (provider := current_app.extensions.get("provider")):
        abort(404)
    try:
        token = provider.authorize_access_token()
        claims = token.get("userinfo")  # Only there once the ID token has been verified.
        if claims and "email_verified" not in claims and provider.server_metadata.get("userinfo_endpoint"):
            claims = provider.userinfo(token=token)
    except _PROVIDER_ERRORS as error:
        return _provider_failed(error)
    if not claims:
        return _refuse("Your provider did not say who you are.")
    if not (person := _named(site().team, claims)):
        log.warning("Refused a sign-in by someone who is neither in console.marketers nor in console.viewers.")
        return _refuse(f"You are not on this console's list. Ask whoever runs it to add your id, {claims['sub']}.", 403)
    access.sign_in(person)
    return redirect(url_for("home.overview"))


@pages.post("/sign-out")
@open_to("viewer")
def sign_out() -> Any:
    access.sign_out()
    return redirect(url_for("home.overview"))


def _named(team: ConsoleSettings, claims: dict[str, Any]) -> Person | None:
    # At some providers anyone can type any address into their profile.
    address = str(claims.get("email", "")).lower() if claims.get("email_verified") in (True, "true") else None
    roles: dict[Role, dict[str, str]] = {"viewer": team.viewers, "marketer": team.marketers}
    for role, people in roles.items():
        for name, account in people.items():
            if account.strip() == claims["sub"] or account.strip().lower() == address:
                return Person(name, role)
    return None


def _provider_failed(error: Exception) -> Any:
    log.warning("A sign-in failed with %s.", type(error).__name__)  # The error's text can quote a code or a token.
    return _refuse("Signing in with your provider did not work. Try again.")


def _refuse(problem: str, status: int = 401) -> Any:
    return render_template("sign_in.html", problem=problem), status
