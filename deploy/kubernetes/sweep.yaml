# A sweep as a job of the Dask operator. Copy this file and edit the lines marked "edit".
# It needs the Secret dcopula-tls (see make-certificate.sh) and a ReadWriteMany claim, dcopula-data.
# The name dcopula-sweep recurs in the scheduler's address and in the service's selector.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: dcopula-sweep
spec:
  job:
    spec:
      restartPolicy: Never
      activeDeadlineSeconds: 14400  # edit: the job fails after this long, and its cluster is deleted
      automountServiceAccountToken: false
      securityContext: &user
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
      volumes: &volumes
        - name: tls
          secret: {secretName: dcopula-tls, defaultMode: 288}  # 0440
        - name: data
          persistentVolumeClaim: {claimName: dcopula-data}
      initContainers:
        # Tiles are sized for the workers that are present when the graph is built.
        - name: wait-for-workers
          image: &image registry.example.org/dcopula:0.1  # edit
          command:
            - python
            - -c
            - |
              import sys
              from distributed import Client
              with Client(timeout=900) as client:
                  client.wait_for_workers(int(sys.argv[1]))
          args: ["4"]  # edit: as many as the replicas
          volumeMounts: &mounts
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: data, mountPath: /data}
          # Whoever reaches a scheduler can run code on it, so each end of a connection must show the key.
          env: &env
            # Left unset, the operator fills in a tcp:// address.
            - {name: DASK_SCHEDULER_ADDRESS, value: "tls://dcopula-sweep-scheduler:8786"}
            - {name: DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION, value: "True"}
            - {name: DASK_DISTRIBUTED__COMM__TLS__CA_FILE, value: /tls/tls.crt}
            - {name: DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT, value: /tls/tls.crt}
            - {name: DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY, value: /tls/tls.key}
            - {name: DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT, value: /tls/tls.crt}
            - {name: DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__KEY, value: /tls/tls.key}
            - {name: DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT, value: /tls/tls.crt}
            - {name: DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY, value: /tls/tls.key}
      containers:
        - name: sweep
          image: *image
          command: [dcopula, sweep]
          args:  # edit
            - /data/x.zarr
            - /data/y.zarr
            - --output=/data/anomalies.zarr
            - --scratch=/data
            - --scheduler=$(DASK_SCHEDULER_ADDRESS)
          resources:
            requests: {cpu: "1", memory: 2Gi}
          volumeMounts: *mounts
          env: *env

  cluster:
    spec:
      scheduler:
        spec:
          automountServiceAccountToken: false
          securityContext: *user
          volumes: *volumes
          containers:
            - name: scheduler
              image: *image
              command: [dask, scheduler]
              # TLS does not cover Dask's HTTP ports, which stay open even without a dashboard.
              args: [--protocol=tls, --port=8786, "--dashboard-address=127.0.0.1:8787"]
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
              resources:
                requests: {cpu: "1", memory: 2Gi}
              volumeMounts: *mounts
              env: *env
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: dcopula-sweep
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}

      worker:
        replicas: 4  # edit
        spec:
          automountServiceAccountToken: false
          securityContext: *user
          volumes: *volumes
          containers:
            - name: worker
              image: *image
              command: [dask, worker]
              # Dask takes its threads and its memory limit from the container's limits.
              args:
                - $(DASK_SCHEDULER_ADDRESS)
                - --name=$(DASK_WORKER_NAME)
                - --protocol=tls
                - --no-dashboard
                - --dashboard-address=127.0.0.1:0
              resources:
                limits: {cpu: "8", memory: 16Gi}  # edit
              volumeMounts: *mounts
              env: *env
