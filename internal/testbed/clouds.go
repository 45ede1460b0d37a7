package testbed

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// These take minutes to fetch, so only long tests use them, and they are not among the Tools.

// Moto starts AWS's stand-in, and returns its address.
func Moto(t T) string {
	t.Helper()
	python := pythonWith(t, []string{"moto[s3]==5.2.7", "flask==3.1.3", "flask-cors==6.0.2"})
	return serving(t, func(_, host, port string) *exec.Cmd {
		return exec.Command(python, "-m", "moto.server", "-H", host, "-p", port)
	})
}

// Google starts fake-gcs-server and pstest, and returns their addresses.
func Google(t T) (storage, pubSub string) {
	t.Helper()
	program, storage := fromModule(t, "google", "google"), FreeAddr(t)
	return storage, serving(t, func(addr, _, _ string) *exec.Cmd { return exec.Command(program, storage, addr) })
}

// Azurite starts Blob Storage's stand-in with one account, and returns its address.
func Azurite(t T, account, key string) string {
	t.Helper()
	const version = "3.37.0"
	dir := fetched(t, "azurite-"+version, func(dir string) {
		Output(t, exec.Command("npm", "install", "--prefix", dir, "--no-audit", "--no-fund", "--ignore-scripts", "azurite@"+version))
	})
	return serving(t, func(_, host, port string) *exec.Cmd {
		command := exec.Command(filepath.Join(dir, "node_modules", ".bin", "azurite-blob"),
			"--blobHost", host, "--blobPort", port, "--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent")
		command.Dir, command.Env = t.TempDir(), append(os.Environ(), "AZURITE_ACCOUNTS="+account+":"+key)
		return command
	})
}

func serving(t T, command func(addr, host, port string) *exec.Cmd) string {
	t.Helper()
	addr := FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	StartProcess(t, command(addr, host, port)).WaitForPort(t, addr)
	return addr
}

// OpenTofu returns the path of the program, and a folder with the three clouds' providers.
func OpenTofu(t T) (program, plugins string) {
	t.Helper()
	plugins = t.TempDir()
	for name, version := range map[string]string{"aws": "6.46.0", "google": "7.33.0", "azurerm": "4.74.0"} {
		bin := filepath.Dir(exactlyFromConda(t, name, "terraform-provider-"+name+"="+version))
		release, platform := filepath.Join("hashicorp", name, version), runtime.GOOS+"_"+runtime.GOARCH
		mirror := filepath.Join(plugins, "registry.opentofu.org", release)
		must(t, os.MkdirAll(mirror, 0o755))
		must(t, os.Symlink(filepath.Join(bin, "..", "plugins", "registry.terraform.io", release, platform), filepath.Join(mirror, platform)))
	}
	return fromConda(t, "tofu", "opentofu=1.11.5"), plugins
}
