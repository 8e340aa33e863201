package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync"
	"syscall"
	"time"

	"gpu-waste/native/internal/delivery"
	"gpu-waste/native/internal/profile"
	"gpu-waste/native/internal/report"
)

const shutdownTimeout = 5 * time.Second

func newClient(o options) (*delivery.Client, error) {
	return delivery.NewClient(o.server, o.caFile, delivery.TokenFromEnvironment(), o.sender)
}

// serve reports until it is told to stop. Without a driver it goes on, and its reports say what is wrong.
func serve(ctx context.Context, o options) error {
	client, err := newClient(o)
	if err != nil {
		return err
	}
	c, err := startCollector(ctx, o)
	if err != nil {
		return err
	}
	log.Printf("version %s reports node %s of cluster %s to %s every %v", version, o.sender.Node, o.sender.Cluster, o.server, o.reportInterval)

	profiler := newProfiler(o, c)
	tasks := profile.NewTasks(profiler, client.PostProfile)
	if o.profiling {
		acceptProfiles(ctx, o, client, tasks)
	}
	outbox := delivery.NewOutbox(client, o.reportInterval, log.Default())
	var sending sync.WaitGroup
	sending.Go(func() { outbox.Run(ctx) })
	c.isAligned = client.IsPaced
	c.collectEvery(ctx, o, func(r report.Report) {
		// The queue would not survive the restart, so that waits until the server has everything.
		if c.gpus.NeedsNewProcess() && outbox.Waiting() == 0 && tasks.Open() == 0 && ctx.Err() == nil {
			restart()
		}
		profiler.Observe(r.Devices)
		if r.HasFault() {
			outbox.AddUrgent(r.Encode())
		} else {
			outbox.Add(r.Encode())
		}
	})
	sending.Wait()

	lastChance, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if err := outbox.Flush(lastChance); err != nil {
		log.Printf("stopping with %d reports unsent: %v", outbox.Waiting(), err)
	}
	return nil
}

// restart replaces the process with a fresh copy under the same PID, so that no supervisor is needed.
func restart() {
	log.Print("the NVIDIA driver was upgraded; starting afresh to load its new library")
	program, err := os.Executable()
	if err == nil {
		err = syscall.Exec(program, os.Args, os.Environ())
	}
	log.Printf("could not start afresh (%v); restart the agent", err)
}

func once(ctx context.Context, o options) error {
	c, err := startWithDriver(ctx, o)
	if err != nil {
		return err
	}
	r := c.collectOne(ctx, o.reportInterval)
	_, err = fmt.Printf("%s\n", o.sender.Body(time.Now(), r.Encode()))
	return err
}
