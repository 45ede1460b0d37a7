package testbed

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// java runs a class from a folder of jars, trading peak speed for a quick start.
func java(t T, jars string, args ...string) *exec.Cmd {
	t.Helper()
	if onPath("java") == "" {
		t.Fatalf("test bed: %s needs Java 17 or later on the PATH", filepath.Base(jars))
	}
	return exec.Command("java", append([]string{
		"-Xms128m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(jars, "*"),
	}, args...)...)
}

// mavenJars returns a folder with the artifacts, each given as group:artifact:version, and all that they need.
func mavenJars(t T, cacheName string, artifacts ...string) string {
	t.Helper()
	return fetched(t, cacheName, func(dir string) {
		if onPath("mvn") == "" {
			t.Fatalf("test bed: fetching %s needs Maven (mvn) on the PATH", cacheName)
		}
		var dependencies strings.Builder
		for _, artifact := range artifacts {
			part := strings.Split(artifact, ":")
			fmt.Fprintf(&dependencies, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>", part[0], part[1], part[2])
		}
		pom := WriteFile(t, filepath.Join(dir, "pom.xml"), "<project><modelVersion>4.0.0</modelVersion>"+
			"<groupId>testbed</groupId><artifactId>jars</artifactId><version>1</version><dependencies>"+dependencies.String()+"</dependencies></project>")
		// Maven's local repository is not safe for two runs at once.
		exclusively(t, filepath.Join(cacheDir(t), "maven"), func() {
			Output(t, exec.Command("mvn", "--quiet", "--batch-mode", "--file", pom,
				"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies", "-DoutputDirectory="+dir))
		})
	})
}
