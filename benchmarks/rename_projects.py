"""The published projects that the rename benchmark works on, and what judges each after a rename."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tomllib
from dataclasses import dataclass, field

from corpus import debian_package, debian_source, environment, node_modules, npm_package, pypi_sdist

_JUDGE_SECONDS = 120
_REACT_PACKAGES = (
    "react@18", "react-dom@18", "@types/react@18", "@types/react-dom@18", "vitest@3", "happy-dom@15",
    "@testing-library/react@16", "@testing-library/dom@10", "@testing-library/jest-dom@6",
    "@testing-library/user-event@14",
)  # fmt: skip
_REACT_SETUP = """import '@testing-library/jest-dom/vitest';
import { cleanup } from '@testing-library/react';
import { afterEach } from 'vitest';
afterEach(cleanup);
"""


def _run(command, folder, **variables):
    try:
        done = subprocess.run(
            command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, timeout=_JUDGE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return 1, "timed out"
    return done.returncode, done.stdout + done.stderr


@dataclass
class Python:
    """`needs` are the packages that its tests import, and `options` are pytest's."""

    name: str
    version: str
    sources: str
    needs: str = ""
    options: str = ""
    framework: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    language = "Python"

    @property
    def programs(self):
        requirements = ["pytest~=9.2", *self.needs.split()]
        return environment(f"renames-{hashlib.sha256(self.needs.encode()).hexdigest()[:8]}", *requirements)

    def lay_out(self, folder):
        shutil.copytree(pypi_sdist(self.name, self.version), folder)
        manifest = folder / "pyproject.toml"
        if manifest.exists() and "entry-points" in manifest.read_text():
            # An install would write these anew, as `_metadata` does.
            for record in folder.glob("**/*.egg-info"):
                shutil.rmtree(record)
        (folder / ".venv").symlink_to(self.programs.parent)

    def _metadata(self, folder):
        """What an editable install would record now, so that entry points are judged too."""
        record = folder.parent / "installed" / f"{self.name.replace('-', '_')}-{self.version}.dist-info"
        record.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / "PKG-INFO", record / "METADATA")
        manifest = folder / "pyproject.toml"
        groups = tomllib.loads(manifest.read_text() if manifest.exists() else "").get("project", {})
        lines = [
            line
            for group, entries in groups.get("entry-points", {}).items()
            for line in (f"[{group}]", *(f"{name} = {target}" for name, target in entries.items()))
        ]
        (record / "entry_points.txt").write_text("\n".join(lines))
        return record.parent

    def judge(self, folder):
        """What must stay the same, and the output. A test that is no longer collected counts as a failure."""
        pytest = [
            self.programs / "python",
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
        ]
        command = [
            *pytest,
            "-o",
            "addopts=",
            "-o",
            "filterwarnings=",
            "--tb=line",
            "--maxfail=40",
            *self.options.split(),
        ]
        path = os.pathsep.join(map(str, (folder / "src", folder, self._metadata(folder))))
        _, output = _run(command, folder, PYTHONPATH=path, PYTHONDONTWRITEBYTECODE="1", **self.variables)
        summary = re.findall(r"(?m)^.* in [\d.]+s\b", output)[-1:]
        return sorted(re.findall(r"(\d+ (?:passed|failed|error))", "".join(summary))), output


def django(name, version, sources, settings, needs="", options="tests", **variables):
    needs = f"django~=5.2.0 pytest-django {needs}"
    return Python(name, version, sources, needs, f"--ds={settings} {options}", "Django", variables)


@dataclass
class Compiled:
    name: str
    version: str
    sources: str
    framework = ""

    def judge(self, folder):
        status, output = _run(self.command, folder, GOPROXY="off", CARGO_TARGET_DIR=f"{folder}-target")
        return [] if status else ["compiles"], output


class TypeScript(Compiled):
    language = "TypeScript"

    def judge(self, folder):
        """Today's compiler finds a few errors in older code. They must stay the same."""
        _, output = _run(("tsc", "--noEmit", "-p", "."), folder)
        return ["compiles", *sorted(re.findall(r"\): error (TS\d+)", output))], output

    def lay_out(self, folder):
        source = npm_package(self.name, self.version) / "src"
        shutil.copytree(source, folder / "src", ignore=shutil.ignore_patterns("tsconfig*", "*.js", "umd.ts"))
        options = {"strict": True, "target": "es2022", "module": "preserve", "lib": ["esnext", "dom"], "types": []}
        (folder / "tsconfig.json").write_text(json.dumps({"compilerOptions": options, "include": ["src"]}))


class React(TypeScript):
    """Judged by the compiler and by its tests."""

    framework = "React"

    def lay_out(self, folder):
        package = npm_package(self.name, self.version)
        shutil.copytree(package / "src", folder / "src")
        own = json.loads((package / "package.json").read_text())["dependencies"]
        libraries = node_modules(self.name, *(f"{name}@{version}" for name, version in own.items()), *_REACT_PACKAGES)
        (folder / "node_modules").symlink_to(libraries)
        options = {"strict": True, "target": "es2022", "module": "preserve", "jsx": "react-jsx", "skipLibCheck": True}
        (folder / "tsconfig.json").write_text(json.dumps({"compilerOptions": options, "include": ["src", "setup.ts"]}))
        (folder / "package.json").write_text('{"type": "module"}')
        (folder / "setup.ts").write_text(_REACT_SETUP)
        settings = {"environment": "happy-dom", "setupFiles": "setup.ts", "isolate": False, "fileParallelism": False}
        (folder / "vitest.config.js").write_text(f"export default {json.dumps({'test': settings})}")

    def judge(self, folder):
        errors, compiled = super().judge(folder)
        _, output = _run((folder / "node_modules/.bin/vitest", "run", "--reporter=dot"), folder, NO_COLOR="1")
        counts = re.findall(r"\d+ (?:passed|failed)", "".join(re.findall(r"(?m)^ +Tests .*", output)))
        return [*errors[1:], *counts], compiled + output


class Go(Compiled):
    """`name` is the module's path on GitHub."""

    language = "Go"

    def judge(self, folder):
        _, output = _run(("go", "test", "-vet=off", "-v", "./..."), folder, GOPROXY="off")
        return [f"{output.count('--- PASS')} passed"] if "--- PASS" in output else [], output

    def lay_out(self, folder):
        package = debian_package(f"golang-github-{self.name.replace('/', '-')}-dev")
        shutil.copytree(package / "usr/share/gocode/src/github.com" / self.name, folder)


class Rust(Compiled):
    language = "Rust"
    command = ("cargo", "check", "--offline", "--quiet", "--tests", "--lib")

    def lay_out(self, folder):
        (crate,) = (debian_package(f"librust-{self.name}-dev") / "usr/share/cargo/registry").iterdir()
        shutil.copytree(crate, folder, ignore=shutil.ignore_patterns("benches"))
        # Optional and benchmark dependencies would need a registry.
        manifest = (folder / "Cargo.toml").read_text()
        (folder / "Cargo.toml").write_text(re.sub(r"\[(dev-)?dependencies\..*\]\n(.+\n)*", "", manifest))


@dataclass
class Packaged:
    """`name` is that of a source package of Debian's."""

    name: str
    version: str
    sources: str
    framework = ""
    tests = "", "", ""
    """A glob, with a pattern and its replacement that let tests of that age run with today's tools."""

    def lay_out(self, folder):
        shutil.copytree(debian_source(self.name), folder)
        glob, pattern, replacement = self.tests
        for file in folder.glob(glob) if glob else ():
            file.write_bytes(re.sub(pattern.encode(), replacement.encode(), file.read_bytes()))


class Java(Packaged):
    """Compiled and tested without its build. The libraries go into `lib`, where an untrusted project's server looks."""

    language = "Java"
    tests = "src/test/**/*.java", r"assertEquals\((?=\d+, \w+\.get\(\")", "assertEquals((Object) "

    def lay_out(self, folder):
        super().lay_out(folder)
        (folder / "lib").mkdir()
        for package in ("junit4", "libhamcrest-java"):
            for jar in (debian_package(package) / "usr/share/java").glob("*.jar"):
                if not jar.is_symlink():
                    shutil.copy(jar, folder / "lib")

    def judge(self, folder):
        shutil.rmtree(classes := folder.parent / "classes", ignore_errors=True)
        module = self.sources.partition("src/")[0]
        sources, resources = (sorted(folder.glob(f"{module}src/*/{each}")) for each in ("java/**/*.java", "resources"))
        path = os.pathsep.join(map(str, (classes, *resources, folder / "lib" / "*")))
        status, output = _run(
            ["javac", "-J-XX:TieredStopAtLevel=1", "-nowarn", "-cp", path, "-d", classes, *sources], folder
        )
        if status:
            return [], output
        tests = (each for each in sources if each.stem.endswith("Test") and b"abstract class" not in each.read_bytes())
        names = [".".join(each.with_suffix("").parts).rpartition(".java.")[2] for each in tests]
        _, output = _run(["java", "-cp", path, "org.junit.runner.JUnitCore", *names], folder / module)
        counts = re.findall(r"(?m)^OK \((\d+) tests|^Tests run: (\d+), +Failures: (\d+)", output)
        return [f"{whole or int(run) - int(failed)} passed" for whole, run, failed in counts], output


_PHP_LOADER = """<?php
$package = json_decode(file_get_contents('composer.json'), true);
$folders = array_merge_recursive($package['autoload']['psr-4'], $package['autoload-dev']['psr-4'] ?? []);
spl_autoload_register(function ($class) use ($folders) {
    foreach ($folders as $prefix => $places) foreach ((array) $places as $place) {
        $file = $place . '/' . strtr(substr($class, strlen($prefix)), '\\\\', '/') . '.php';
        if (str_starts_with($class, $prefix) && is_file($file)) return require_once $file;
    }
}, true, true);
foreach ($package['autoload']['files'] ?? [] as $file) require_once $file;
"""


class Php(Packaged):
    """Its classes are loaded by their paths, as Composer would. It needs `phpunit`."""

    language = "PHP"
    tests = "test*/**/*.php", r"function setUp\(\)(?!:)", "function setUp(): void"

    def judge(self, folder):
        (loader := folder.parent / "loader.php").write_text(_PHP_LOADER)
        (tests,) = (each.name for each in folder.glob("test*"))
        first = f"{tests}/bootstrap.php"
        if (folder / first).exists() and "vendor" not in (folder / first).read_text():
            loader.write_text(f"{_PHP_LOADER}require '{first}';")
        _, output = _run(
            ["phpunit", "--no-configuration", "--do-not-cache-result", "--bootstrap", loader, tests], folder
        )
        return [f"passed: {each}" for each in re.findall(r"(?m)^(?:OK \(|Tests: ).*", output)], output


class Lua(Packaged):
    """It needs `lua5.4`, `lua-filesystem` and `lua-busted`."""

    language = "Lua"

    def judge(self, folder):
        path = ";".join(f"{folder}/{start}/{end}" for start in ("src", "lua") for end in ("?.lua", "?/init.lua")) + ";;"
        if (folder / "run.lua").exists():
            status, output = _run(["lua5.4", "run.lua", "tests"], folder, LUA_PATH=path)
            return [] if status else ["passed"], output
        _, output = _run(["busted", "--output=plainTerminal", "spec"], folder, LUA_PATH=path)
        return [f"passed: {each}" for each in re.findall(r"\d+ success.* errors?", output)], output


# The rules were tuned on these.
TUNING = [
    Java("libcommons-cli-java", "1.5.0", "src/main/**/*.java"),
    Php("php-nikic-fast-route", "1.3.0", "src/**/*.php"),
    Lua("lua-penlight", "1.13.1", "lua/**/*.lua"),
    Php("php-composer-semver", "3.3.2", "src/**/*.php"),
    Lua("lua-cliargs", "3.0", "src/**/*.lua"),
    Python("toolz", "1.0.0", "toolz/**/*.py", options="--doctest-modules toolz"),
    Python("schedule", "1.2.2", "schedule/*.py", "pytz"),
    Python("tinydb", "4.8.2", "tinydb/*.py", "pyyaml"),
    Python("sqlparse", "0.5.3", "sqlparse/**/*.py"),
    Python("cachetools", "5.5.2", "src/**/*.py"),
    Python("tomlkit", "0.13.2", "tomlkit/*.py", "pyyaml"),
    Python("jinja2", "3.1.6", "src/**/*.py", "markupsafe trio"),
    Python("jmespath", "1.0.1", "jmespath/*.py"),
    Python("marshmallow", "3.26.1", "src/**/*.py", "simplejson packaging"),
    Python("mistune", "3.1.3", "src/**/*.py"),
    django("django-filter", "26.2", "django_filters/**/*.py", "tests.settings", "djangorestframework pytz"),
    django("django-flags", "5.3.0", "flags/**/*.py", "flags.tests.settings", "jinja2 django-debug-toolbar", "flags"),
    Python("click-option-group", "0.5.10", "src/**/*.py", "click", framework="click"),
    Python("pytest-datadir", "1.9.0", "src/**/*.py", framework="pytest"),
    Python(
        "pydantic-settings",
        "2.17.0",
        "pydantic_settings/**/*.py",
        "pydantic python-dotenv pytest-mock",
        "tests/test_settings.py",
        "pydantic",
    ),
    React("react-clock", "5.1.0", "src/**/*.ts*"),
    TypeScript("rxjs", "7.8.1", "src/**/*.ts"),
    TypeScript("immer", "10.1.1", "src/**/*.ts"),
    Go("spf13/pflag", "1.0.6", "*.go"),
    Go("gorilla/mux", "1.8.0", "*.go"),
    Rust("semver", "1.0.14", "src/*.rs"),
    Rust("regex-syntax", "0.6.27", "src/**/*.rs"),
    django(
        "django-tables2",
        "3.0.1",
        "django_tables2/**/*.py",
        "tests.app.settings",
        "django-filter lxml pyyaml pytz tablib[all] psycopg[binary]",
    ),
    django("django-contact-form", "5.2.0", "src/**/*.py", "tests.test_settings", "akismet"),
    django("django-model-utils", "5.0.0", "model_utils/*.py", "tests.settings", "time-machine", SQLITE="1"),
    Python("openapi-pydantic", "0.6.0", "openapi_pydantic/**/*.py", "pydantic openapi-spec-validator", "", "pydantic"),
    Python("cloup", "4.1.2", "src/**/*.py", "click typing-extensions", "tests", "click"),
    Python("files-to-prompt", "0.6", "files_to_prompt/*.py", "click", framework="click"),
    Python("pytest-mock", "3.17.0", "src/**/*.py", "pytest-asyncio mock", framework="pytest"),
    Python("wtforms", "3.3.2", "src/**/*.py", "markupsafe babel email-validator"),
    Python("h11", "0.16.0", "h11/*.py", options="h11"),
    Python("voluptuous", "0.16.0", "voluptuous/*.py", options="voluptuous/tests/tests.py"),
    Python("isodate", "0.7.2", "src/**/*.py"),
    Python("semver", "3.2.2", "src/**/*.py", options="tests"),
    Python("pyflakes", "4.1.0", "pyflakes/*.py", options="pyflakes"),
    React("react-calendar", "5.1.0", "src/**/*.ts*"),
    django("django-solo", "2.8.0", "solo/**/*.py", "solo.tests.settings", options="solo/tests/tests.py"),
    Python(
        "pytest-subprocess",
        "1.6.0",
        "pytest_subprocess/*.py",
        "pytest-asyncio anyio docutils pygments",
        "tests/test_utils.py tests/test_asyncio.py tests/test_typing.py",
        "pytest",
    ),
    Python(
        "pytest-regressions",
        "3.1.1",
        "src/**/*.py",
        "pytest-datadir pyyaml",
        "tests/test_data_regression.py tests/test_file_regression.py",
        "pytest",
    ),
    Python(
        "python-dotenv",
        "1.2.5",
        "src/**/*.py",
        "click",
        "tests/test_main.py tests/test_parser.py tests/test_variables.py tests/test_utils.py",
        "click",
    ),
    Python("humanize", "4.17.0", "src/**/*.py", "freezegun", "tests --ignore tests/test_benchmarks.py"),
    Python(
        "idna", "3.22", "idna/[ci]*.py", options="tests/test_idna.py tests/test_idna_codec.py tests/test_intranges.py"
    ),
    Python("csv-diff", "1.2", "csv_diff/*.py", "click dictdiffer", framework="click"),
    Python("flask-login", "0.6.3", "src/**/*.py", "flask asgiref blinker semantic-version", framework="Flask"),
    Python("itsdangerous", "2.2.0", "src/**/*.py", "freezegun"),
    Python("parse", "1.22.4", "parse/*.py", options="tests"),
    Python("boltons", "26.2.0", "boltons/*.py", options="tests --ignore tests/test_socketutils.py"),
    Python("mako", "1.4.4", "mako/**/*.py", "markupsafe pygments babel"),
    Python("tabulate", "0.10.0", "tabulate/*.py", "wcwidth", "test"),
    Go("julienschmidt/httprouter", "1.3.0", "*.go"),
    React("react-date-picker", "11.0.0", "src/**/*.ts*"),
    Go("google/uuid", "1.3.0", "*.go"),
]
HELD_OUT = [
    django(
        "django-registration",
        "5.2.1",
        "src/**/*.py",
        "tests.test_settings",
        "confusable-homoglyphs",
        "tests/test_forms.py tests/test_views.py tests/test_one_step_workflow.py",
    ),
    Python(
        "fastapi-users",
        "15.0.5",
        "fastapi_users/**/*.py",
        "fastapi pwdlib[argon2,bcrypt] email-validator pyjwt[crypto] python-multipart makefun httpx httpx-oauth "
        "asgi-lifespan pytest-asyncio pytest-mock redis",
        "--asyncio-mode=auto tests/test_jwt.py tests/test_openapi.py "
        "tests/test_authentication_backend.py tests/test_authentication_authenticator.py tests/test_router_register.py",
        "FastAPI",
    ),
    Python(
        "pytest-httpx",
        "0.36.2",
        "pytest_httpx/*.py",
        "httpx pytest-asyncio",
        "--asyncio-mode=auto tests/test_httpx_sync.py",
        "pytest",
    ),
    Python("symbex", "2.0", "symbex/*.py", "click pyyaml", "--ignore tests/test_replace.py", "click"),
    Python("furl", "2.1.4", "furl/*.py", "six orderedmultidict"),
    Python("python-slugify", "10.0.1", "slugify/*.py", "text-unidecode", "tests"),
    Python(
        "pytest-check",
        "3.1.0",
        "src/**/*.py",
        options="tests/test_functions.py tests/test_raises.py tests/test_check_func_decorator.py",
        framework="pytest",
    ),
    Python("pyjwt", "2.10.1", "jwt/*.py", options="tests/test_api_jws.py tests/test_api_jwt.py tests/test_utils.py"),
    Python("blinker", "1.9.0", "src/**/*.py", "pytest-asyncio"),
    Python("pathspec", "0.12.1", "pathspec/**/*.py"),
    Python("prettytable", "3.16.0", "src/**/*.py", "wcwidth pytest-lazy-fixtures"),
    Python("w3lib", "2.3.1", "w3lib/*.py", options="tests"),
    Python("cssselect", "1.3.0", "cssselect/*.py", "lxml"),
    Python("aniso8601", "10.0.1", "aniso8601/*.py"),
    React("react-time-picker", "7.0.0", "src/**/*.ts*"),
    Go("go-chi/chi", "5.0.7", "*.go"),
]
MORE_LANGUAGES = [
    Java("argparse4j", "0.4.4", "src/main/**/*.java"),
    Php("php-dflydev-dot-access-data", "3.0.2", "src/**/*.php"),
    Lua("lua-argparse", "0.7.1", "src/*.lua"),
]
