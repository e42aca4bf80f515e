# SPDX-License-Identifier: GPL-2.0
# Built by tools/make-rpm. It uses no distribution's own macros, so any rpmbuild will do.
%global units /usr/lib/systemd/system
%global source_dir /usr/src/memcg_heat-%{version}
%global has_systemd [ -d /run/systemd/system ]
# Nothing is to be stripped, compiled or given another interpreter.
%global __os_install_post %{nil}

Name:           memcg-heat
Version:        0.3.0
Release:        1
Summary:        Reclaim memory from cold cgroups first
License:        GPL-2.0-only
Group:          System/Kernel
Packager:       The memcg_heat developers <memcg-heat@packages.invalid>
Source0:        %{name}-%{version}.tar.gz
BuildArch:      noarch
Requires:       kmod
Requires:       python3 >= 3.9
OrderWithRequires: systemd
Recommends:     (%{name}-dkms or %{name}-modules)

%description
When a host or a parent cgroup runs short of memory, Linux takes pages from
every cgroup alike. The memcg_heat livepatch gives each cgroup a heat, and
reclaims the cold before the hot, with no reboot.

This package has the memcg-heat command, which loads, proves, watches and
rolls back the module, and the units that load it at boot.

%package dkms
Summary:        Reclaim memory from cold cgroups first (DKMS source)
Group:          System/Kernel
Requires:       dkms >= 3.0
Requires:       binutils dwarves gcc gzip lz4 make openssl xz zstd
Requires:       pkgconfig(libbpf) >= 1.0
Requires:       pkgconfig(libelf)
Recommends:     %{name}

%description dkms
This package builds the memcg_heat livepatch for each kernel whose headers are
installed, and skips a kernel that it cannot support.

%prep
%setup -q

%build
# The module is built where it is installed.

%install
make -f tools/install.mk install DESTDIR=%{buildroot} PREFIX=/usr UNITDIR=%{units} \
	HOOKS='/usr/lib/$(PLUGIN)'
gzip -9n %{buildroot}/usr/share/man/man8/memcg-heat.8

# Neither an installation nor an upgrade patches the running kernel.
%post
if [ "$1" = 1 ]; then
	systemctl --quiet --no-reload enable memcg-heat.service memcg-heat-shutdown.service || :
fi
if %{has_systemd}; then
	systemctl daemon-reload || :
	[ "$1" != 1 ] || systemctl start memcg-heat-shutdown.service memcg-heat-stop.service || :
fi

%preun
if [ "$1" = 0 ]; then
	# A chroot shares the kernel of its host.
	if [ /proc/1/root -ef / ]; then
		memcg-heat rollback || echo 'memcg_heat stays loaded; reboot, or see the README' >&2
	fi
	if %{has_systemd}; then
		systemctl stop memcg-heat-metrics.timer memcg-heat-trial.service \
			memcg-heat-shutdown.service memcg-heat-stop.service memcg-heat.service || :
	fi
	systemctl --quiet --no-reload disable memcg-heat.service memcg-heat-shutdown.service \
		memcg-heat-metrics.timer || :
	rm -rf /usr/share/memcg-heat/memcg_heat/__pycache__ /var/lib/memcg-heat \
		/var/lib/prometheus/node-exporter/memcg_heat.prom
fi

%postun
if %{has_systemd}; then
	systemctl daemon-reload || :
fi

# At the end, when the version that is replaced has taken its modules out
%posttrans dkms
%{source_dir}/tools/dkms-rebuild

# kernel-install does not run for headers that come after their kernel.
%transfiletriggerin dkms -- /usr/src/kernels
cat >/dev/null
%{source_dir}/tools/dkms-rebuild

%preun dkms
if [ -d /var/lib/dkms/memcg_heat/%{version} ]; then
	dkms remove memcg_heat/%{version} --all || :
fi

%files
%license LICENSE
%doc README.md sysfs-abi.md docs/*.md
%config(noreplace) /etc/memcg-heat.conf
%dir /etc/memcg-heat.conf.d
/usr/bin/memcg-heat
/usr/share/memcg-heat
/usr/share/bash-completion/completions/memcg-heat
/usr/share/man/man8/memcg-heat.8.gz
%{units}/memcg-heat*

%files dkms
%license LICENSE
%doc README.md
%{source_dir}
/usr/lib/kernel/install.d/45-memcg-heat.install

%changelog
* Sat Jan 02 2027 The memcg_heat developers <memcg-heat@packages.invalid> - 0.3.0-1
- Rate cache and heaps apart, by their use and by the time that a miss takes

* Wed Dec 30 2026 The memcg_heat developers <memcg-heat@packages.invalid> - 0.2.0-1
- The first RPMs
