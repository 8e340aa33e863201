{{- $name := include "gpu-waste.name" . }}
{{- $embedded := eq .Values.store "embedded" }}
{{- $scheme := include "gpu-waste.scheme" . | upper }}
{{- if and $embedded (gt (int .Values.replicas) 1) }}
{{- fail "the embedded store takes one replica; for more, set store=redis and put REDIS_URL in the Secret" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  {{- include "gpu-waste.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $embedded }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    # Stated, so that Helm can take it away again when the store changes.
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
    {{- end }}
  selector:
    matchLabels:
      {{- include "gpu-waste.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gpu-waste.selector" . | nindent 8 }}
      annotations:
        # A change of config restarts the pods.
        gpu-waste/config-checksum: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "gpu-waste.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: gpu-waste
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          args: [serve, --config, /etc/gpu-waste/gpu-waste.yaml]
          envFrom:
            - secretRef: { name: {{ quote .Values.secretName }} }
          env:
            # glibc would keep freed memory apart for each of Node's threads.
            - { name: MALLOC_ARENA_MAX, value: "1" }
            {{- if not $embedded }}
            # Without it the pod must not start, or it would keep its data on a disk that goes with it.
            - name: REDIS_URL
              valueFrom:
                secretKeyRef: { name: {{ quote .Values.secretName }}, key: REDIS_URL }
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: api, containerPort: 8080 }
            - { name: slack, containerPort: 3000 }
          startupProbe:
            httpGet: { path: /healthz, port: api, scheme: {{ $scheme }} }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /healthz, port: api, scheme: {{ $scheme }} }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: api, scheme: {{ $scheme }} }
            timeoutSeconds: 10
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/gpu-waste, readOnly: true }
            - { name: data, mountPath: /var/lib/gpu-waste }
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: { name: {{ $name }} }
        - name: data
          {{- if $embedded }}
          persistentVolumeClaim: { claimName: {{ .Values.persistence.existingClaim | default $name | quote }} }
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
