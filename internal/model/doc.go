// Package model holds the types that pass between kubetoll's stages.
package model
