package testbed

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// installer says how to get a program. Exactly one of its fields is set.
type installer struct {
	// conda is a pinned conda-forge package.
	conda string
	// debian is a system package, used only if the program is not on the PATH.
	debian string
	// python lists pinned packages for a virtual environment.
	python []string
	// module is the folder of a Go module beside this package, which is built.
	module string
}

func installers() map[string]installer {
	kubernetes := installer{conda: "kubernetes-server=1.34.3"}
	return map[string]installer{
		"kube-apiserver":          kubernetes,
		"kube-controller-manager": kubernetes,
		"kube-scheduler":          kubernetes,
		"kubeadm":                 kubernetes,
		"kubectl":                 {conda: "kubernetes-client=1.34.3"},
		"etcd":                    {module: "etcd"},
		"helm":                    {conda: "kubernetes-helm=4.2.0"},
		"docker-compose":          {conda: "docker-compose=5.5.1"},
		"golangci-lint":           {conda: "golangci-lint=2.12.2"},
		"goreleaser":              {conda: "goreleaser=2.11.2"},
		"prometheus":              {conda: "prometheus=2.34.0"},
		"promtool":                {debian: "prometheus"},
		"prometheus-alertmanager": {debian: "prometheus-alertmanager"},
		"chromium":                {debian: "chromium"},
		"soffice":                 {debian: "libreoffice-calc"},
		"python":                  {python: []string{"pyarrow==21.0.0"}},
		"python-kopf":             {python: []string{"kopf==1.45.2", "kubernetes==37.0.3"}},
	}
}

// Tools lists the names that Tool knows.
func Tools() []string { return slices.Sorted(maps.Keys(installers())) }

// Tool returns the path of a program, and fetches it if need be. "python" has pyarrow, and "python-kopf" Kubernetes clients.
func Tool(t T, name string) string {
	t.Helper()
	how, known := installers()[name]
	switch {
	case !known:
		t.Fatalf("test bed: no tool is called %q; there are %s", name, strings.Join(Tools(), ", "))
	case how.conda != "":
		return fromConda(t, name, how.conda)
	case how.debian != "":
		return fromSystem(t, name, how.debian)
	case how.module != "":
		return fromModule(t, name, how.module)
	}
	return pythonWith(t, how.python)
}

// fetched returns a folder of the cache that fill has completed, now or in an earlier run.
func fetched(t T, name string, fill func(dir string)) string {
	t.Helper()
	dir := filepath.Join(cacheDir(t), strings.NewReplacer("==", "-", "=", "-").Replace(name))
	complete := filepath.Join(dir, ".complete")
	exclusively(t, dir, func() {
		if !exists(complete) {
			t.Logf("fetching %s into %s", name, dir)
			must(t, os.RemoveAll(dir))
			fill(dir)
			WriteFile(t, complete, "")
		}
	})
	return dir
}

// fromConda prefers the pinned version to whichever is on the PATH.
func fromConda(t T, name, spec string) string {
	t.Helper()
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" && exists(filepath.Join(assets, name)) {
		return filepath.Join(assets, name)
	}
	if installed := onPath(name); installed != "" && condaClient() == "" {
		return installed
	}
	return exactlyFromConda(t, name, spec)
}

func condaClient() string { return onPath("micromamba", "mamba", "conda") }

func exactlyFromConda(t T, name, spec string) string {
	t.Helper()
	return filepath.Join(fetched(t, spec, func(dir string) {
		conda := condaClient()
		if conda == "" {
			t.Fatalf("test bed: %s is missing. Put it on the PATH, or install micromamba, mamba or conda so that %s can be fetched", name, spec)
		}
		exclusively(t, filepath.Join(cacheDir(t), "conda"), func() {
			Output(t, exec.Command(conda, "create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge", spec))
		})
	}), "bin", name)
}

// fromModule builds once for each set of pinned versions.
func fromModule(t T, name, module string) string {
	t.Helper()
	source := filepath.Join(Root(t), "internal", "testbed", module)
	pins, err := os.ReadFile(filepath.Join(source, "go.mod"))
	must(t, err)
	digest := sha256.Sum256(pins)
	return filepath.Join(fetched(t, fmt.Sprintf("%s-%x", name, digest[:4]), func(dir string) {
		build := exec.Command("go", "build", "-buildvcs=false", "-o", filepath.Join(dir, name), ".")
		build.Dir = source
		Output(t, build)
	}), name)
}

// fromSystem installs a package only for root, as in CI, and never through sudo.
func fromSystem(t T, name, debianPackage string) string {
	t.Helper()
	names := []string{name}
	if name == "chromium" {
		names = append(names, "chromium-browser", "google-chrome")
	}
	if path := onPath(names...); path != "" {
		return path
	}
	if os.Geteuid() != 0 || onPath("apt-get") == "" {
		t.Fatalf("test bed: %s is not on the PATH. On Debian: sudo apt-get install %s", name, debianPackage)
	}
	if strings.HasPrefix(debianPackage, "prometheus") {
		return unpackedFromDebian(t, name, debianPackage)
	}
	t.Logf("installing the Debian package %s", debianPackage)
	aptGet(t, "", "install", "--yes", "--no-install-recommends", debianPackage, "fonts-dejavu-core")
	path, err := exec.LookPath(name)
	must(t, err)
	return path
}

// unpackedFromDebian takes one program from a package whose installation would start a service.
func unpackedFromDebian(t T, name, debianPackage string) string {
	t.Helper()
	return filepath.Join(fetched(t, name, func(dir string) {
		must(t, os.MkdirAll(dir, 0o755))
		aptGet(t, dir, "download", debianPackage)
		archives, err := filepath.Glob(filepath.Join(dir, "*.deb"))
		must(t, err)
		for _, archive := range archives {
			Output(t, exec.Command("dpkg-deb", "--extract", archive, dir))
			must(t, os.Remove(archive))
		}
	}), "usr", "bin", name)
}

// Alertmanager returns Debian's program, which reads its templates from a fixed folder. Where it was only unpacked, they are put there.
func Alertmanager(t T) string {
	t.Helper()
	const templates = "/usr/share/prometheus/alertmanager"
	program := Tool(t, "prometheus-alertmanager")
	exclusively(t, filepath.Join(cacheDir(t), "apt"), func() {
		if root, unpacked := strings.CutSuffix(program, "/usr/bin/prometheus-alertmanager"); unpacked && root != "" {
			if _, err := os.Stat(templates); err != nil {
				must(t, os.CopyFS(templates, os.DirFS(root+templates)))
			}
		}
	})
	return program
}

func aptGet(t T, dir string, args ...string) {
	t.Helper()
	exclusively(t, filepath.Join(cacheDir(t), "apt"), func() {
		for _, args := range [][]string{{"update"}, args} {
			command := exec.Command("apt-get", append([]string{"--quiet", "-o", "DPkg::Lock::Timeout=300"}, args...)...)
			command.Dir, command.Env = dir, append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
			Output(t, command)
		}
	})
}

func pythonWith(t T, packages []string) string {
	t.Helper()
	return filepath.Join(fetched(t, "python-"+strings.Join(packages, "-"), func(dir string) {
		Output(t, exec.Command("python3", "-m", "venv", dir))
		Output(t, exec.Command(filepath.Join(dir, "bin", "pip"), append([]string{"install", "--quiet", "--no-compile"}, packages...)...))
	}), "bin", "python")
}

// onPath returns the first of the programs that is installed, or "".
func onPath(names ...string) string {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}
