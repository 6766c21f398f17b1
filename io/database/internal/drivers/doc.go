// Package drivers tests package database against SQLite, and against the PostgreSQL server in THENCE_POSTGRES.
// It is a module of its own, so that Thence's users need neither driver.
package drivers
